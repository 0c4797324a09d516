import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[3] / "scripts/compile_kernels.py"
WITHOUT_EXTRAS = """
import runpy, sys
sys.modules.update(dict.fromkeys(["fastavro", "onnxruntime", "pyarrow", "python_calamine", "rdflib"]))
print(*runpy.run_path(sys.argv[1])["missed"]())
"""


def test_an_image_without_the_extras_can_list_the_kernels_that_are_not_compiled():
    assert "run_steps" in subprocess.check_output([sys.executable, "-c", WITHOUT_EXTRAS, SCRIPT], text=True)
