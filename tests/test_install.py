import pathlib
import shutil
import subprocess
import sys
import zipfile

import tf_dialog

ROOT = pathlib.Path(__file__).parent.parent
PACKAGES = ("tf_dialog", "tfds_dstc6")


def test_the_wheel_holds_both_packages_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in [ROOT / "setup.cfg", ROOT / "pyproject.toml", *ROOT.glob("README.md")]:
        shutil.copy(path, source)
    wanted = {path.relative_to(source).as_posix() for path in source.glob("*/**/*.*")}
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"]
    subprocess.run([*build, "--outdir", tmp_path, source], check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("tf_dialog-*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
        wheel.extractall(site)
    assert (
        "tf-dialog = tf_dialog.cli.main:main" in next(site.glob("*/entry_points.txt")).read_text()
    )
    command = [sys.executable, "-m", "tf_dialog", "--version"]
    assert subprocess.check_output(command, cwd=site, text=True).strip() == tf_dialog.__version__


def test_every_public_name_can_be_imported():
    assert [getattr(tf_dialog, name).__name__ for name in tf_dialog.__all__] == tf_dialog.__all__
