"""Free uploaded files. Streamlit keeps each until its tab closes, even once its box is gone.

It has no public way to do so, and this is the one module that imports its internals.
"""

import gc
from typing import cast

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.typing import UploadedFile


def in_boxes() -> set[str]:
    """The ids of the files that this tab's upload boxes hold."""
    values = (held if isinstance(held, list) else [held] for held in st.session_state.values())
    return {file.file_id for files in values for file in files if isinstance(file, UploadedFile)}


def release(seen: set[str]) -> set[str]:
    """Free the files `seen` earlier that no box holds now, and return those still held.

    A file that was never seen may be one of several that are still on their way into a box.
    """
    held, run = in_boxes(), get_script_run_ctx()
    if run and (gone := seen - held):
        files = cast(MemoryUploadedFileManager, run.uploaded_file_mgr)
        for file_id in gone:
            files.remove_file(run.session_id, file_id)
        # Parsed tables sit in reference cycles, and the collector counts objects, not bytes.
        gc.collect()
    return held
