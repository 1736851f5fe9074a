import numpy as np
import pytest

from oxyloop.studies.screening.subjects import read_subjects
from safety.errors import InputError

CLEAN = "age,sex,fev1_ml,fvc_ml\n62,female,2025,2473\n70,male,950,2100\n55,male,2100,3000\n,female,,3000\n"


def subjects(tmp_path, text, **options):
    (path := tmp_path / "people.csv").write_text(text, encoding="utf-8")
    return read_subjects(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffClinic list\r\n\r\nAge;Sex;FEV1 (L);FVC (L)\r\n62;Female;2,025;2,473\r\n70;MALE "
        ";0,95;2,1\r\n55;male;2,1;3\r\n",
        'age,sex,fev1,fvc\n62,female,"2,025","2,473"\n70,male,950,"2,100"\n55,male,"2,100","3,000"\n',
        "ID,age,sex,FEV1,FVC,FEV1/FVC,PEF\na,62,female,2025,2473,.82,5\nb,70,male,950,2100,.45,2\nc,55,male,2100,3000,.7,6\n",
    ],
)
def test_tables_as_people_save_them_read_alike_and_spirometry_is_never_an_input(tmp_path, text):
    read = subjects(tmp_path, text)
    assert read.obstructed.tolist() == [False, True, False]  # 0.70 itself is not obstructed
    assert read.features.tolist() == [[62, 0], [70, 1], [55, 1]]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("age,fvc\n60,3000\n", {}, "no column named FEV1"),
        ("fev1,fvc\n2000,3000\n", {}, "no column besides spirometry"),
        ("age,fev1,fvc\n60,3000,2000\n", {}, "line 2: an FEV1 of 3000 mL"),
        ("age,copd\n60,maybe\n", {"label": "copd"}, "must be yes or no"),
        ('cost,copd\n300,no\n"1,250",yes\n', {"label": "copd"}, "line 3: cost is 1,250, which may mark"),
        (CLEAN, {"drop": ["height"]}, "no column named 'height'"),
    ],
)
def test_bad_tables_are_refused_by_cause(tmp_path, text, options, cause):
    with pytest.raises(InputError, match=cause):
        subjects(tmp_path, text, **options)


def test_oversampling_before_the_split_finds_skill_in_pure_noise(study, tmp_path):
    random = np.random.default_rng(0)
    rows = (f"{a:.3f},{b:.3f},{'yes' if random.random() < 0.2 else 'no'}" for a, b in random.random((300, 2)))
    (tmp_path / "noise.csv").write_text("<script>a,b,copd\n" + "\n".join(rows))
    found = study("screening", "noise.csv", "--label", "copd", "--folds", 3)
    assert len(found["inflation"]) == len(found["ranks"]) == 8
    assert all(0.35 < row["AUC inside"] < 0.65 for row in found["inflation"].values())
    assert found["inflation"]["Random forest"]["AUC before"] > 0.85
    assert all(sum(row.values()) == 300 for row in found["confusion"].values())
    page = (tmp_path / "oxyloop-study-screening.html").read_text()
    assert "&lt;script&gt;a" in page
    assert "<script" not in page


def test_the_real_table_has_its_known_share_of_obstruction(data):
    read = read_subjects(data / "spirometry.csv")
    assert read.features.shape == (3518, 5)
    assert read.obstructed.mean() == pytest.approx(0.17, abs=0.005)


def test_numbering_is_no_input_where_the_cases_come_first(tmp_path):
    rows = (f"{row},{row // 10}0{row % 7},{50 + row % 9},{'yes' if row < 10 else 'no'}" for row in range(30))
    read = subjects(tmp_path, "No.,Study ID,age,copd\n" + "\n".join(rows), label="copd")
    assert read.features.T.tolist() == [[50 + row % 9 for row in range(30)]]
