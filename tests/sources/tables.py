"""The same rows in each format that has records."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from xml.sax.saxutils import escape

import pyarrow
import pyarrow.feather
import pyarrow.parquet
import xlsxwriter

from tests.sources.documents import save_to_bytes

EXTENSIONS = ("csv", "jsonl", "parquet", "arrow", "db", "xlsx", "xml")


def get_reader_settings(extension):
    return {"query": "select * from records"} if extension == "db" else {}


def serialize_rows(extension, rows):
    """`rows` are dicts with the same keys."""
    names, values = list(rows[0]), [list(row.values()) for row in rows]
    match extension:
        case "csv":
            csv.writer(buffer := io.StringIO()).writerows([names, *values])
            return buffer.getvalue().encode()
        case "jsonl":
            return "".join(json.dumps(row, default=str) + "\n" for row in rows).encode()
        case "parquet" | "arrow":
            write = pyarrow.parquet.write_table if extension == "parquet" else pyarrow.feather.write_feather
            return save_to_bytes(lambda file: write(pyarrow.Table.from_pylist(rows), file))
        case "db":
            with closing(sqlite3.connect(":memory:")) as connection:
                connection.execute(f"create table records ({', '.join(names)})")
                cells = [[str(value) if hasattr(value, "year") else value for value in row] for row in values]
                connection.executemany(f"insert into records values ({', '.join('?' * len(names))})", cells)
                connection.commit()
                return connection.serialize()
        case "xlsx":
            with xlsxwriter.Workbook(output := io.BytesIO(), {"default_date_format": "d/m/yy h:mm"}) as workbook:
                sheet = workbook.add_worksheet()
                for index, row in enumerate([names, *values]):
                    sheet.write_row(index, 0, row)
            return output.getvalue()
    elements = (
        "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in row.items() if value is not None)
        for row in rows
    )
    return "".join(f"<record>{element}</record>\n" for element in elements).encode()
