import csv
import math
import shutil
import subprocess
from fractions import Fraction
from xml.sax.saxutils import quoteattr

import pytest
import sympy as sp
from sympy import Piecewise, Rational, Sum, Symbol, harmonic
from sympy.abc import i, j, k, n, p, s, x

from symdice.base.errors import DiceError
from symdice.display.exports.dispatch import export
from tests.display.formulas import FORMULAS, POINTS, value_at

NAMES = {"Fraction": Fraction, **vars(math)}
CELLS = {"n": "A1", "s": "B1", "p": "C1"}


def run(expr, cells=None, **values):
    return eval(export(expr, "python", cells), NAMES | values)


@pytest.mark.parametrize("formula", FORMULAS, ids=range(len(FORMULAS)))
def test_python_text_is_exact(formula):
    text = export(formula, "python")
    for point in POINTS:
        value = eval(text, NAMES | point)
        assert isinstance(value, int | Fraction)
        assert value == value_at(formula, point)


def test_python_text_of_bernoulli_polynomials():
    power_sum = (sp.bernoulli(n + 1, s + 1) - sp.bernoulli(n + 1)) / (n + 1)
    assert run(power_sum, n=4, s=6) == 2275
    assert run(power_sum, n=0, s=6) == 6


def test_python_text_of_huge_and_long_formulas():
    assert run(Rational(5**7000, 6**7000) * n, n=6) == Fraction(5**7000, 6**6999)
    assert run(sp.Integer(7**6000) ** n + n, n=1) == 7**6000 + 1
    assert run(sp.Add(*(x**power for power in range(3000))), x=2) == 2**3000 - 1


def test_python_text_of_an_irrational_value_is_a_float():
    value = run(sp.sqrt(105 * n) / 6 + sp.log(n) * sp.EulerGamma, n=1)
    assert isinstance(value, float)
    assert value == pytest.approx(math.sqrt(35 / 12))


def test_python_names():
    for name in ("lambda", "sum", "hit chance", "f()"):
        with pytest.raises(DiceError, match="cannot name a variable"):
            export(Symbol(name) + 1, "python")
        assert run(Symbol(name) + 1, {name: "rate"}, rate=2) == 3
    assert run(harmonic(j, -n), j=3, n=2) == 14
    assert run(harmonic(s, -n), {"n": "j"}, s=3, j=2) == 14


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        (-(s**2), "=-(B1^2)"),
        ((s**2) ** n, "=IF(A1=0,1,(B1^2)^A1)"),
        (sp.cos(sp.pi * sp.atan2(p, s)), "=COS(PI()*ATAN2(B1,C1))"),
        (p**n, "=IF(A1=0,1,C1^A1)"),
        (Rational(15869, 1296), "=15869/1296"),
        (Rational(2 * 6**6000 + 1, 3 * 6**6000), "=0.666666666666667"),
        (Piecewise((1, n > 0)), "=IF(A1>0,1,NA())"),
        (
            harmonic(s, -n) / s**n,
            '=IF(B1<1,0,SUMPRODUCT((ROW(INDIRECT("1:"&B1))/B1)^A1))',
        ),
    ],
    ids=range(8),
)
def test_spreadsheet_text(formula, text):
    assert export(formula, "spreadsheet", CELLS) == text


def calculate(rows, folder):
    """Have LibreOffice work out rows of numbers and formulas."""

    def cell(value):
        if isinstance(value, str):
            return f"<table:table-cell table:formula={quoteattr('msoxl:' + value)}/>"
        return f'<table:table-cell office:value-type="float" office:value="{float(value)}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    (folder / "sheet.fods").write_text(
        '<?xml version="1.0"?><office:document office:version="1.2"'
        ' xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"'
        ' xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"'
        ' xmlns:msoxl="http://schemas.microsoft.com/office/excel/formula"'
        ' office:mimetype="application/vnd.oasis.opendocument.spreadsheet"><office:body>'
        f"<office:spreadsheet><table:table>{body}</table:table></office:spreadsheet>"
        "</office:body></office:document>"
    )
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "csv", "sheet.fods"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)
    return list(csv.reader((folder / "sheet.csv").read_text().splitlines()))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_spreadsheet_formulas_in_libreoffice(tmp_path):
    rows = []
    for row, point in enumerate(POINTS, 1):
        cells = {name: f"{column}{row}" for name, column in zip(point, "ABCD", strict=True)}
        rows.append([*point.values(), *(export(f, "spreadsheet", cells) for f in FORMULAS)])
    for point, row in zip(POINTS, calculate(rows, tmp_path), strict=True):
        for formula, shown in zip(FORMULAS, row[4:], strict=True):
            expected = pytest.approx(float(value_at(formula, point)), rel=1e-9, abs=1e-12)
            assert float(shown.replace(",", ".")) == expected, (formula, point)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_cell_takes_no_remainder_by_0_that_its_condition_rules_out(tmp_path):
    divides = Piecewise((1, (j >= 1) & sp.Eq(sp.Mod(n, j), 0)), (0, True))
    formulas = divides.subs(j, k), Sum(divides, (j, 0, n))
    cells = [export(f, "spreadsheet", {"n": "A1", "k": "B1"}) for f in formulas]
    assert calculate([[12, 0, *cells]], tmp_path) == [["12", "0", "0", "6"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((n, "excel"), "not 'excel'"),
        (("n + 1", "python"), "SymPy expression"),
        ((n + k, "spreadsheet", CELLS), "k has no cell"),
        ((n, "spreadsheet", {"n": "A1+1"}), "must be a reference"),
        ((n, "spreadsheet", ["A1"]), "must be a dict"),
        ((n, "latex", CELLS), "no cells"),
        ((Rational(1, 6**6000), "spreadsheet"), "outside a spreadsheet's range"),
        ((sp.Add(*(n**e for e in range(2000))), "spreadsheet", CELLS), "a cell holds"),
        ((Sum(i * j, (i, 1, j), (j, 1, k), (k, 1, s)), "spreadsheet", CELLS), "this deep"),
        ((Sum(p**j, (j, 0, sp.oo)), "python"), "cannot be written"),
        ((sp.zeta(n), "python"), "cannot be written"),
        ((n + Symbol("n", integer=True), "python"), "Two different symbols"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(DiceError, match=message):
        export(*arguments)


def test_cells_may_be_keyed_by_symbol_and_name_other_sheets():
    cells = {n: "'My dice'!$A$1", "s": "sides", "unused": "C1"}
    assert export(n * s, "spreadsheet", cells) == "='My dice'!$A$1*sides"


def test_latex_is_whole():
    assert export(Rational(1, 10**5000), "latex") == r"\frac{1}{1" + "0" * 5000 + "}"
