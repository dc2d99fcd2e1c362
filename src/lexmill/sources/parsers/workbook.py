"""Excel and OpenDocument workbooks."""

import io
from typing import Any

from lexmill.sources.sandbox import UnreadableDocumentError

type Sheet = list[list[Any]]  # Rows of equal width, from cell A1.


def parse_workbook(data: bytes) -> list[Sheet]:
    """Return the visible sheets. A formula's cell has its stored value, and an error's is empty."""
    import python_calamine as calamine

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except calamine.PasswordError:
        raise UnreadableDocumentError("an encrypted document") from None
    try:
        return [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
            for sheet in workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet and sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
    except calamine.CalamineError:
        raise UnreadableDocumentError("a workbook with a sheet that is corrupt or spans too many cells") from None
