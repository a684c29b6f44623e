"""pyarrow's compute functions. It generates them on import, out of a type checker's sight."""

from typing import Any

import pyarrow
import pyarrow.compute

pc: Any = pyarrow.compute
NO_TEXT = pyarrow.scalar(None, pyarrow.string())
