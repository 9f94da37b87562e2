import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run_examples(page):
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        exec(block, names)
    return names


def test_the_scikit_learn_examples_choose_a_robust_model():
    names = run_examples("scikit-learn.md")
    assert names["model"].eps_scale_ > 0
    assert names["search"].best_params_["eps_scale"] == 1


def test_the_robustness_examples_draw_both_models():
    import matplotlib.pyplot as plt

    ax = run_examples("robustness.md")["ax"]
    plt.close(ax.figure)
    assert [line.get_label() for line in ax.lines] == ["RM", "LinearSVC", "constant classifier"]
