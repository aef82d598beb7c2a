from ._html import check_report_output as check_report_output
from ._html import files_folder as files_folder
from ._record import Command as Command
from ._report import write_report as write_report
from ._transfer import transfer_section as transfer_section
from ._transfer import write_transfer_page as write_transfer_page
from ._warnings import noting_warnings as noting_warnings
