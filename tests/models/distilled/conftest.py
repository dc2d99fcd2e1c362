import pytest

from lexmill.models.distilled.teacher import Teacher
from tests.models.distilled.tiny_teacher import make_sentences, write_teacher
from tests.project import Project


class DistilledProject(Project):
    def __init__(self, directory):
        super().__init__(directory)
        self.teacher = write_teacher(directory / "private-teacher")
        self.write("a.txt", make_sentences(600))
        self.configure_model()

    def configure_model(self, corpus=None, **settings):
        model = {"name": "distilled", "kind": "distilled", "teacher_model": str(self.teacher), "vector_size": 96}
        self.configure([model | settings], **{"min_count": 5} | (corpus or {}))

    def list_cache_files(self):
        return sorted((self.directory / "results/news/model-cache").glob("*/*/vectors.npz"))


@pytest.fixture
def project(tmp_path):
    return DistilledProject(tmp_path)


@pytest.fixture
def teacher_inputs(monkeypatch):
    """Collects each input that the teacher is run on, decoded."""
    texts, iter_vectors = [], Teacher.iter_vectors

    def record_inputs(teacher, sequences):
        texts.extend(teacher.tokenizer.decode_batch([sequence[1:-1] for sequence in sequences]))
        return iter_vectors(teacher, sequences)

    monkeypatch.setattr(Teacher, "iter_vectors", record_inputs)
    return texts
