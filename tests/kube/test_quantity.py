from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.kube.quantity import Quantity, parse_quantity, read_quantity
from service.kube.resources import largest

# What Kubernetes 1.34.3 stores for each input.
STORED = {
    ".5": "500m", "0.1": "100m", "1.5": "1500m", "1000m": "1", "1000": "1k", "1024": "1024", "100M": "100M",
    "123456789": "123456789", "1.5Gi": "1536Mi", "1024Mi": "1Gi", "1000Ki": "1000Ki", "0.5Ki": "512", "1.5Ki": "1536",
    "0.1Gi": "107374182400m", "1e3": "1e3", "129e6": "129e6", "1e2": "100", "1e4": "10e3", "1.5e3": "1500",
    "1e-2": "10e-3", "1e-4": "1e-3", "100u": "1m", "1n": "1m", "0.1n": "1m", "1500u": "2m", "1.0001": "1001m",
    "8Ei": "9223372036854775807", "100Ei": "9223372036854775807", "10E": "10E", "1e21": "1e21", " 1 ": "1",
    **dict.fromkeys([".", "+", "-", "-0", "m", "k", "Mi", "Ti", "e3", ".Mi"], "0"),
}  # fmt: skip
# Kubernetes echoes these as written. We print the canonical form of the same value.
ECHOED = {"5.": "5", "5.G": "5G", "+1": "1", "01": "1", "0100m": "100m", "1.250": "1250m", "1E3": "1e3", "1e+3": "1e3"}
REFUSED = [
    "", " ", "1K", "1ki", "1KI", "1mi", "1MB", "1GiB", "1 Gi", "1e", "1e1.5", "1e3m", "1_000", "0x10", "1,5", "1.2.3",
    "NaN", "Inf", "\N{ARABIC-INDIC DIGIT ONE}", "Pi", "Ei", "\t1", "1\n", True, [1],
]  # fmt: skip


@pytest.mark.parametrize(("text", "stored"), (STORED | ECHOED).items())
def test_what_is_stored(text, stored):
    assert str(read_quantity(text).as_stored()) == stored


@pytest.mark.parametrize("value", REFUSED, ids=repr)
def test_what_is_refused(value):
    with pytest.raises(ValueError, match="quantity"):
        read_quantity(value)


def test_upstreams_overflow_bugs_are_not_reproduced():
    assert read_quantity("1000E").value == 10**21
    with pytest.raises(ValueError, match="above 1e24"):
        read_quantity("1e4294967297")


@pytest.mark.parametrize(
    ("text", "fix"),
    [("512MB", "512M or 512Mi"), ("512mb", "512M or 512Mi"), ("1K", "1k or 1Ki"), ("1GiB", "1Gi"), ("1 gi", "1Gi"),
     ("1,5", "1.5"), ("2 cores", "2"), ("500 m", "500m")],
)  # fmt: skip
def test_the_likely_fix(text, fix):
    with pytest.raises(ValueError, match=rf"did you mean {fix}\?"):
        read_quantity(text)


@pytest.mark.parametrize(
    ("left", "right", "total"),
    [("1Mi", "1048576", "2Mi"), ("1048576", "1Mi", "2097152"), ("0", "1Gi", "1Gi"), ("1Gi", "1G", "2073741824"),
     ("1Gi", "100m", "1073741824100m"), ("0.5Ki", "1536", "2048")],
)  # fmt: skip
def test_a_sum_keeps_the_left_format(left, right, total):
    assert str(read_quantity(left).as_stored() + read_quantity(right).as_stored()) == total


def test_on_a_tie_the_earlier_format_stays():
    lists = [{"memory": read_quantity(text)} for text in ("1048576", "1Mi")]
    assert [str(largest(*order)["memory"]) for order in (lists, lists[::-1])] == ["1048576", "1Mi"]


@given(
    st.integers(0, 10**9),
    st.sampled_from([1, 1000, 10**9, 1024 * 10**9, 2**30 * 10**9]),
    st.sampled_from(["decimal", "binary", "exponent"]),
)
def test_printing_and_parsing_round_trip(count, unit, format_):
    text = str(Quantity(count * unit, format_))
    assert parse_quantity(text).nanos == count * unit
    assert str(parse_quantity(text)) == text


SCALES = {
    "n": Fraction(1, 10**9),
    "m": Fraction(1, 1000),
    "": 1,
    "k": 1000,
    "G": 10**9,
    "Ki": 1024,
    "Gi": 2**30,
    "e-4": Fraction(1, 10**4),
}


@given(st.decimals(0, 10**6, places=7), st.sampled_from(list(SCALES)))
def test_the_stored_value_is_the_exact_one_rounded_up_to_a_thousandth(number: Decimal, suffix):
    exact = Fraction(number) * SCALES[suffix]
    stored = Fraction(parse_quantity(f"{number:f}{suffix}").as_stored().nanos, 10**9)
    assert (stored * 1000).denominator == 1
    assert exact <= stored < exact + Fraction(1, 1000)


@given(st.text("0123456789.eE+-KMGimnk ,_\0", max_size=80) | st.text())
def test_any_text_is_a_quantity_or_a_value_error(text):
    try:
        quantity = read_quantity(text)
    except ValueError as error:
        quantity, message = None, str(error)
    assert "quantity" in message if quantity is None else parse_quantity(str(quantity)) == quantity
