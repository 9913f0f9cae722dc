"""A piece of a document, as a search returns it."""

from pydantic import BaseModel, Field


class Passage(BaseModel):
    document_id: str
    version: str
    key: str
    library_id: str
    title: str
    section: str
    page: int | None
    # `text` is the extracted text's [start:end], in code points.
    start: int
    end: int
    text: str
    # What the text needs in order to be understood, such as its table's header.
    context: str
    score: float

    # Not part of the API: its document's metadata in brief, for the model, and where it lies in the index.
    about: str = Field("", exclude=True)
    generation: str = Field("", exclude=True)
    position: int = Field(0, exclude=True)

    @property
    def identity(self) -> tuple[str, str, int]:
        return self.document_id, self.version, self.start


class NumberedPassage(Passage):
    """A passage that the model was given, which it cites as [n]."""

    n: int
