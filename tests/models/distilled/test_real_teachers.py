"""`make test-teacher`: the default teachers, through the installed command. The texts are model-written."""

import re

import pytest

import lexmill
from lexmill.vectors.search import normalize_rows
from tests.project import Project

pytestmark = [pytest.mark.real_teacher, pytest.mark.xdist_group("teacher")]

SYNONYMS = {"en": {"automobile": "car", "physician": "doctor"}, "zh": {"车辆": "汽车", "医师": "医生"}}
# Each query shares no content word with its answer.
ANSWERS = {
    "en": {
        "my automobile will not start": "The car has a flat battery and needs a mechanic.",
        "I want my money back": "We refund every cancelled order within five days.",
        "forgot how to log in": "Reset the password from the account page.",
        "the parcel never came": "Deliveries by courier can be late in winter.",
        "feeling ill with a fever": "A doctor sees patients at the clinic every morning.",
    },
    "zh": {
        "轿车坏了": "汽车的发动机需要修理。",
        "我想把钱要回来": "取消订单后五天内退款。",
        "忘了怎么登录": "请在账户页面重置密码。",
        "包裹一直没到": "冬天快递送货可能延误。",
        "发烧生病了": "医生每天上午在诊所接待患者。",
    },
}


@pytest.mark.parametrize("language", ANSWERS)
def test_default_teacher_matches_paraphrases(tmp_path, language):
    project = Project(tmp_path, [{"name": "distilled", "kind": "distilled"}], language=language, holdout=0)
    project.write("a.txt", ANSWERS[language].values())
    result = project.run_workflow()
    assert result.succeeded, result.output
    assert re.fullmatch("[0-9a-f]{40}", project.manifest["models"]["distilled"]["details"]["teacher"]["revision"])
    vectors = lexmill.load(project.latest).vectors("distilled")
    for oov_word, expected in SYNONYMS[language].items():
        assert vectors.most_similar(oov_word, 1)[0][0] == expected
    answers = ANSWERS[language]
    cosines = normalize_rows(vectors.embed(answers)) @ normalize_rows(vectors.embed(answers.values())).T
    assert cosines.diagonal().mean() > cosines.mean() + 0.05
    assert project.run_workflow().jobs == []
