"""Writing files whole or not at all, and never over an input."""

from neurovnn._output._csv import csv_text, write_csv
from neurovnn._output._files import atomic_file, check_writable, results_folder, staged
from neurovnn._output._inputs import note_input, separate_inputs, withdraw_input
from neurovnn._output._record import checksum, earlier_results, record_results
