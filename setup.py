"""The Cython build: ``csrc/area/name.pyx`` becomes the module ``convexdet._core.area.name``.

All modules are linked into one shared library, from which ``convexdet/_core/__init__.py`` loads them.

``CONVEXDET_BUILD=portable`` leaves out run-time CPU dispatch and threads.
``CONVEXDET_BUILD=sanitize`` adds AddressSanitizer, UndefinedBehaviorSanitizer and Cython's own checks.
``CONVEXDET_SYMBOLS=1`` keeps the names of functions, for a profiler.
"""

import compileall
import gc
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zlib import crc32

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError
from setuptools.modified import newer_group

FLAVOUR = os.environ.get("CONVEXDET_BUILD", "release")
if FLAVOUR not in ("release", "portable", "sanitize"):
    sys.exit(f"CONVEXDET_BUILD must be release, portable or sanitize, not {FLAVOUR!r}")
SANITIZE = FLAVOUR == "sanitize"
BUILD = Path("build", FLAVOUR)
# Cython finds a cimported module by its dotted name, so the sources are mirrored under that name.
MIRROR = BUILD / "cython"
CORE = MIRROR / "convexdet" / "_core"

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": SANITIZE,
    "initializedcheck": SANITIZE,
    "wraparound": False,
    "cdivision": True,
    "cpow": True,
    "binding": False,
    "auto_pickle": False,
}
MACROS = [
    ("Py_LIMITED_API", "0x030B0000"),
    ("CYTHON_CLINE_IN_TRACEBACK", "0"),
    (f"CONVEXDET_{FLAVOUR.upper()}", "1"),
]


def translate_sources():
    """Bring the C file of each Cython module up to date, and return their paths."""
    shutil.copytree("csrc", CORE, dirs_exist_ok=True)
    for folder in [CORE.parent, CORE, *filter(Path.is_dir, CORE.iterdir())]:
        if not (folder / "__init__.py").exists():
            (folder / "__init__.py").touch()
    sources = [CORE / source.relative_to("csrc") for source in sorted(Path("csrc").glob("*/*.pyx"))]
    gc.set_threshold(200_000)  # Cython otherwise spends a third of its time looking for garbage
    cythonize(
        list(map(str, sources)),
        include_path=[str(MIRROR)],
        nthreads=os.cpu_count(),
        compiler_directives=DIRECTIVES,
    )
    return [source.with_suffix(".c") for source in sources]


def compile_and_link_flags():
    if sys.platform == "win32":
        return ["/std:c11"], []
    # The two -fno flags let loops with branches and square roots vectorize; they change no result.
    flags = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fopenmp-simd"]
    if SANITIZE:
        sanitizers = ["-fsanitize=address,undefined"]
        # Python's own flags define signed overflow, which would hide it from the sanitizer.
        return [*flags, *sanitizers, "-O1", "-g1", "-fno-wrapv", "-w"], sanitizers
    return flags, ["-s"] if sys.platform == "linux" and "CONVEXDET_SYMBOLS" not in os.environ else []


class BuildLibrary(build_ext):
    """Compiles the modules that changed, in parallel, and links them all."""

    def run(self):
        super().run()
        if self.inplace:
            # pip does this for every other install. Where Python may not write bytecode itself, as in many
            # containers, compiling the source at each start would triple the time of the import.
            compileall.compile_dir("convexdet", quiet=2)

    def build_extension(self, library):
        flags, link_flags = compile_and_link_flags()
        threads = ["-fopenmp"] if FLAVOUR != "portable" and self.has_openmp() else []
        sources = translate_sources()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            own_flags = [flags + threads if source.stem == "parallel" else flags for source in sources]
            library.extra_objects = list(pool.map(self.compile_module, sources, own_flags))
        library.extra_link_args = link_flags + threads
        self.force = True  # the library in place may be of another flavour
        super().build_extension(library)

    def compile_module(self, source, flags):
        # Two areas may each have a module of one name, so an entry point's name includes the area.
        macros = [*MACROS, (f"PyInit_{source.stem}", f"PyInit_{source.parent.name}__{source.stem}")]
        command = [self.plat_name, getattr(self.compiler, "compiler_so", None), flags, MACROS]
        folder = str(BUILD / f"objects-{crc32(repr(command).encode()):08x}")
        [target] = self.compiler.object_filenames([str(source)], output_dir=folder)
        if newer_group([source, *Path("csrc").glob("*/*.h")], target):
            self.compiler.compile([str(source)], folder, macros, ["csrc"], extra_postargs=flags)
        return target

    def has_openmp(self):
        if sys.platform != "linux":
            return False
        probe = BUILD / "openmp.c"
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.write_text("#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n")
        try:
            objects = self.compiler.compile([str(probe)], extra_postargs=["-fopenmp"])
            self.compiler.link_executable(objects, "openmp", str(BUILD), extra_postargs=["-fopenmp"])
        except CCompilerError:
            self.warn("this compiler has no OpenMP: convexdet's own loops will use one thread")
            return False
        return True

    def get_export_symbols(self, library):
        return []  # the library is no module itself, and each module exports its own entry point


if __name__ == "__main__":
    setup(
        ext_modules=[Extension("convexdet._core.library", [], py_limited_api=True)],
        cmdclass={"build_ext": BuildLibrary},
        options={"build": {"build_base": str(BUILD)}, "bdist_wheel": {"py_limited_api": "cp311"}},
    )
