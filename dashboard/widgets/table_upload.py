"""Take one table in place: map its columns, ask what it leaves open, and load it once."""

from collections.abc import Callable, Sequence

import streamlit as st
from pydantic import ValidationError
from streamlit.runtime.uploaded_file_manager import UploadedFile

from core.errors import InputError, Question, problems_in
from core.formats.cluster.files import Document, parse
from core.formats.mapping import Field, Match
from core.formats.options import ReadOptions
from core.formats.table import Table
from core.workspace import Workspace
from dashboard import state
from dashboard.widgets import questions
from dashboard.widgets.column_mapping import column_mapping
from dashboard.widgets.page import show_refusal

Load = Callable[[Document, tuple[Match, ...], ReadOptions], Workspace]


def load_once(
    upload: UploadedFile, fields: Sequence[Field], load: Load, key: str, *settings: object
) -> None:
    """Load again only if an answer or one of the `settings` changes. A refusal loses nothing."""
    file = f"{key}-{upload.file_id}"
    try:
        if st.session_state.get(f"{key}-parsed", (None,))[0] != file:
            st.session_state[f"{key}-parsed"] = file, parse(upload.getvalue(), upload.name)
        document: Document = st.session_state[f"{key}-parsed"][1]
        table = document.content
        columns = column_mapping(table, fields, file) if isinstance(table, Table) else ()
        asked = (file, columns, questions.reading(file), settings)
        if columns is None or st.session_state.get(f"{key}-loaded") == asked:
            return
        state.keep(load(document, columns, asked[2]))
        st.session_state[f"{key}-loaded"] = asked
        st.rerun()
    except (InputError, ValidationError) as error:
        asks = [own.option for own in problems_in(error) if isinstance(own, Question)]
        if set(asks) <= set(ReadOptions.model_fields):
            questions.ask(error, file)
        else:
            show_refusal(error)
