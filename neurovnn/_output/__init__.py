"""Writing files whole or not at all."""

from neurovnn._output._files import atomic_file, check_writable, csv_text, staged, write_csv

__all__ = ["atomic_file", "check_writable", "csv_text", "staged", "write_csv"]
