import pytest

pytest.importorskip("amaranth", reason="the fpga extra is not installed")
