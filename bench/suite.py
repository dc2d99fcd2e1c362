"""The benchmarks that `python -m bench` runs, and the commands of each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

from bench.common import REPOSITORY
from bench.inputs import Inputs
from bench.large_texts import dump_demo_corpus

type Command = tuple[object, ...]  # A module of bench/, then its arguments.
type CommandFactory = Callable[[Inputs], list[Command]]

BANKING77 = ("banking77-train.csv", "banking77-test.csv")
# By name: the kind of task, the language and the files.
TEXT_TASKS = {
    "cmrc": ("retrieval", "zh", "cmrc2018_dev.json"),
    "stsb-zh": ("similarity", "zh", "stsb-zh-train.csv", "stsb-zh-test.csv"),
    "banking77": ("classification", "en", *BANKING77),
    "stsb-en": ("similarity", "en", "stsb-en-train.csv", "stsb-en-test.csv"),
    "xquad-en": ("retrieval", "en", "xquad.en.json"),
    "abstracts": ("retrieval", "en", "abstracts.csv"),
    "titles": ("similarity", "en", "titles-train.csv", "titles-test.csv"),
    "commands": ("classification", "en", "commands-train.csv", "commands-test.csv"),
}
# By task: a model, and the text on which its model2vec export is measured.
EXPORT_TEXTS: dict[str, list[tuple[str, Callable[[Inputs], Path]]]] = {
    "banking77": [(model, lambda inputs: inputs.write_texts(BANKING77[1])) for model in ("skipgram", "distilled")],
    "xquad-en": [("distilled", lambda inputs: inputs.write_questions("xquad.en.json"))],
    "abstracts": [("distilled", lambda inputs: inputs.write_handbook("en-US"))],
    "stsb-zh": [("distilled", lambda inputs: inputs.write_texts("stsb-zh-test.csv"))],
    "cmrc": [("distilled", lambda inputs: inputs.write_questions("cmrc2018_dev.json"))],
}
ENGLISH_DATASETS = (BANKING77[0], "stsb-en-train.csv", "xquad.en.json")
CHINESE_DATASETS = ("cmrc2018_dev.json", "stsb-zh-train.csv")


@dataclass(frozen=True)
class Benchmark:
    name: str
    prepare_commands: CommandFactory
    is_timed: bool = True  # A timed benchmark runs alone. The others run concurrently, one for each core.
    is_single_core: bool = False
    is_default: bool = True  # Otherwise it runs only under --only.


def prepare_demo(inputs: Inputs) -> list[Command]:
    """The default run, then the measurements of its releases that need no other data."""
    directory = inputs.directory / "demo"
    ptb, zh = directory / "releases/ptb", directory / "releases/zh"
    return [
        ("workflow", REPOSITORY / "config.yaml", directory, "--compile"),
        ("remote_release", ptb, zh),
        ("exports", directory, "--subset", zh / "latest", "skipgram"),
        ("language_model_speed", zh / "latest/kn5", inputs.chinese),
        ("pytorch_example", directory),
    ]


def prepare_ptb_ngrams(inputs: Inputs) -> list[Command]:
    models = [{"name": "kn5", "kind": "kneser_ney"}, {"name": "kn3", "kind": "kneser_ney", "order": 3, "prune": [0]}]
    return [("workflow", inputs.write_config("ptb", dump_demo_corpus("ptb"), models), inputs.directory / "ptb_ngrams")]


def prepare_example(name: str, inputs: Inputs) -> list[Command]:
    return [("workflow", REPOSITORY / f"examples/{name}.yaml", inputs.directory / name)]


def prepare_text_task(name: str, inputs: Inputs) -> list[Command]:
    kind, language, *file_names = TEXT_TASKS[name]
    paths, directory = list(map(inputs.get_data_path, file_names)), inputs.directory / name
    return [
        ("text_vectors", inputs.directory, "--peers", "--task", name, kind, language, *paths),
        *(
            ("exports", directory, "--model2vec", directory / "releases/bench/latest" / model, write_text(inputs))
            for model, write_text in EXPORT_TEXTS.get(name, [])
        ),
    ]


def prepare_skipgram_exports(language: str, inputs: Inputs) -> list[Command]:
    directory, models = inputs.directory / f"exports-{language}", [{"name": "skipgram", "kind": "skipgram"}]
    if language == "zh":
        corpus, text_path = dump_demo_corpus("zh"), inputs.write_handbook("zh-CN")
    else:
        corpus = {"sources": [{"path": str(inputs.python_docs)}], "tokenizer": {"phrases": True}}
        text_path = inputs.write_handbook("en-US")
        models.append({"name": "subwords", "kind": "skipgram", "subwords": True})
    release = directory / "releases" / language / "latest"
    return [
        ("workflow", inputs.write_config(language, corpus, models), directory),
        *(("exports", directory, "--model2vec", release / model["name"], text_path) for model in models),
    ]


def prepare_filtering(inputs: Inputs) -> list[Command]:
    corpus, directory = dump_demo_corpus("ptb"), inputs.directory / "filtering"
    config_path = inputs.write_config("filtering", corpus, [{"name": "kn5", "kind": "kneser_ney", "prune": [0]}])
    foreign = {"en": inputs.write_handbook("de-DE", "fr-FR", "ru-RU"), "zh": inputs.write_handbook("en-US", "ru-RU")}
    texts = {
        "en": [inputs.write_texts(BANKING77[0]), inputs.python_docs, inputs.write_sample(inputs.english, 1.8)],
        "zh": [inputs.chinese, inputs.libreoffice_help, inputs.write_sample(inputs.chinese, 2)],
    }
    ptb_model = directory / "releases/filtering/latest/kn5"
    return [
        ("workflow", config_path, directory),
        ("filtering", inputs.write_ptb_split("test"), foreign["en"], "--model", ptb_model),
        *(("filtering", path, foreign[code], "--language", code) for code, paths in texts.items() for path in paths),
    ]


def prepare_memorization(inputs: Inputs) -> list[Command]:
    return [
        ("memorization", inputs.write_texts(*BANKING77)),
        ("memorization", inputs.write_texts(*ENGLISH_DATASETS)),
        ("memorization", inputs.write_texts(*CHINESE_DATASETS), "--language", "zh"),
    ]


def prepare_classifier_nights(module: str, inputs: Inputs) -> list[Command]:
    return [(module, *map(inputs.get_data_path, BANKING77)), (module, *inputs.libreoffice_task, "--language", "zh")]


def prepare_other_terms(inputs: Inputs) -> list[Command]:
    paths = inputs.libreoffice_help, inputs.write_texts("cmrc2018_dev.json")
    return [("terms", path, "--megabytes", 0) for path in paths]


def prepare_vector_script(module: str, inputs: Inputs) -> list[Command]:
    """These scripts share a work directory, which caches gensim's runs."""
    return [(module, inputs.english, inputs.directory / "vectors")]


def list_benchmarks() -> list[Benchmark]:
    """The longest untimed benchmarks are first, so that the cores finish together."""
    untimed: dict[str, CommandFactory] = {
        "sixty_nights-en": lambda inputs: [("sixty_nights", "en", "--english", inputs.english)],
        "sixty_nights-zh": lambda _: [("sixty_nights", "zh")],
        "ptb-best": partial(prepare_example, "ptb-best"),
        "text_vectors-ptb": lambda inputs: [("text_vectors", inputs.directory, "--ptb")],
        **{module: partial(prepare_classifier_nights, module) for module in ("migration", "ten_days")},
        "memorization": prepare_memorization,
        **{f"text_vectors-{name}": partial(prepare_text_task, name) for name in TEXT_TASKS},
        "filtering": prepare_filtering,
        "paddle-book": partial(prepare_example, "paddle-book"),
        "terms-demo": lambda _: [("terms", "--megabytes", 0, "--seeds", 300, 301, 302, 777)],
        "terms-other": prepare_other_terms,
        "holdout_retrieval": lambda inputs: [("holdout_retrieval", "zh", inputs.directory / "holdout_retrieval")],
        **{f"exports-{language}": partial(prepare_skipgram_exports, language) for language in ("en", "zh")},
        "ptb_ngrams": prepare_ptb_ngrams,
    }
    timed: dict[str, CommandFactory] = {
        "demo": prepare_demo,
        **{name: partial(prepare_vector_script, name) for name in ("word2vec", "word_vectors", "evaluation")},
        "whole_job": lambda inputs: [("whole_job", inputs.english)],
        "corpus": lambda inputs: [("corpus", inputs.english)],
        "documents": lambda inputs: [("documents", inputs.get_data_path("libreoffice-help-zh-cn"))],
        "tokenizer_function": lambda inputs: [("tokenizer_function", inputs.chinese), ("tokenizer_function",)],
        "events": lambda _: [("events", "--formats", "csv")],
        "kneser_ney": lambda inputs: [("kneser_ney", inputs.write_ptb_split("train")), ("kneser_ney", inputs.english)],
        "consumer": lambda inputs: [("consumer", inputs.chinese)],
        "masking": lambda inputs: [
            ("masking", inputs.write_texts(*ENGLISH_DATASETS), inputs.write_texts(*CHINESE_DATASETS), "--seed", 2)
        ],
        "user_dictionary": lambda inputs: [
            ("user_dictionary", inputs.write_wordfreq_dictionary(), files("jieba") / "dict.txt")
        ],
        "terms-speed": lambda _: [("terms", "--seeds")],
        "text_vectors-nights": lambda inputs: [("text_vectors", inputs.directory, "--nights", inputs.english)],
        # Its figures are not times, but they depend on the number of threads.
        "stability": lambda inputs: [
            ("stability", inputs.english, inputs.directory),
            ("stability", inputs.chinese, inputs.directory, "--language", "zh", "--tokens", 200_000, 1_400_000),
        ],
        "scale": lambda inputs: [("scale", inputs.english, "--overheads", "--times", 1)],
    }
    return [
        Benchmark("kills", lambda _: [("kills", "--kills", 50)], is_timed=False),  # Its jobs must run concurrently.
        *(Benchmark(name, factory, is_timed=False, is_single_core=True) for name, factory in untimed.items()),
        *(Benchmark(name, factory) for name, factory in timed.items()),
        Benchmark("scale-large", lambda inputs: [("scale", inputs.english, "--times", 10)], is_default=False),
    ]
