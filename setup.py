"""The Cython build: ``csrc/area/name.pyx`` becomes the module ``convexdet._core.area.name``.

``CONVEXDET_BUILD=portable`` leaves out run-time CPU dispatch and threads.
``CONVEXDET_BUILD=sanitize`` adds AddressSanitizer, UndefinedBehaviorSanitizer and Cython's own checks.
"""

import os
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

FLAVOUR = os.environ.get("CONVEXDET_BUILD", "release")
SANITIZE = FLAVOUR == "sanitize"
BUILD = Path("build", FLAVOUR)
# Cython finds a cimported module by its dotted name, so the sources are mirrored under that name.
MIRROR = BUILD / "cython"
CORE = MIRROR / "convexdet" / "_core"


def mirror_sources():
    shutil.copytree("csrc", CORE, dirs_exist_ok=True)
    for folder in [CORE.parent, CORE, *filter(Path.is_dir, CORE.iterdir())]:
        if not (folder / "__init__.py").exists():
            (folder / "__init__.py").touch()


def extension(source):
    area, name = source.parent.name, source.stem
    macros = [("Py_LIMITED_API", "0x030B0000"), ("CYTHON_CLINE_IN_TRACEBACK", "0")]
    compile_flags, link_flags = [], []
    if sys.platform != "win32":
        # The two -fno flags let loops with branches and square roots vectorize; they change no result.
        compile_flags += ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"]
    if FLAVOUR != "release":
        macros.append((f"CONVEXDET_{FLAVOUR.upper()}", "1"))
    if SANITIZE:
        link_flags += ["-fsanitize=address,undefined", "-fno-sanitize-recover=undefined"]
        compile_flags += [*link_flags, "-O1", "-g1"]
    elif sys.platform == "linux" and "CONVEXDET_SYMBOLS" not in os.environ:
        link_flags.append("-s")
    if name == "parallel" and sys.platform == "linux" and FLAVOUR != "portable":
        compile_flags.append("-fopenmp")
        link_flags.append("-fopenmp")
    return Extension(
        f"convexdet._core.{area}.{name}",
        [str(CORE / area / source.name)],
        include_dirs=["csrc"],
        depends=[str(header) for header in sorted(Path("csrc").glob("*/*.h"))],
        define_macros=macros,
        extra_compile_args=compile_flags,
        extra_link_args=link_flags,
        py_limited_api=True,
    )


if __name__ == "__main__":
    mirror_sources()
    setup(
        ext_modules=cythonize(
            [extension(source) for source in sorted(Path("csrc").glob("*/*.pyx"))],
            include_path=[str(MIRROR)],
            nthreads=os.cpu_count(),
            compiler_directives={
                "language_level": 3,
                "boundscheck": SANITIZE,
                "initializedcheck": SANITIZE,
                "wraparound": False,
                "cdivision": True,
                "cpow": True,
                "binding": False,
                "auto_pickle": False,
            },
        ),
        options={
            "build": {"build_base": str(BUILD), "parallel": os.cpu_count()},
            "bdist_wheel": {"py_limited_api": "cp311"},
        },
    )
