"""Runs groups of CPython's test modules, each in a process of its own, and prints a line for each test that passes."""
import importlib
import os
import sys
import sysconfig
import traceback
import unittest
import warnings

from test import support

# A module belongs here only if it uses no network, changes nothing outside its folder, and does not depend on timing.
GROUPS = {
    "language": """
        abc ast augassign baseexception binop bool builtin bytes call class code compare compile contains context
        contextlib coroutines decorators descr dict dictviews dis dynamic enumerate except_star exception_group
        exceptions finalization frame fstring funcattrs gc generators genericalias grammar index isinstance iter
        keywordonlyarg list marshal memoryview module named_expressions opcache patma peepholer positional_only_arg
        property raise range richcmp scope set slice sort string_literals subclassinit super symtable syntax
        sys_setprofile sys_settrace tuple types typing unicode weakset with yield_from
    """,
    "library": """
        array audioop base64 binascii bisect bz2 codeccallbacks codecencodings_cn codecencodings_hk
        codecencodings_iso2022 codecencodings_jp codecencodings_kr codecencodings_tw codecs collections copy cprofile csv
        dataclasses deque difflib enum fileio functools gzip heapq itertools json lzma memoryio minidom mmap
        multibytecodec operator ordered_dict pickle picklebuffer plistlib pyexpat re struct thread threading_local
        tracemalloc ucn unicodedata xml_etree_c zlib
    """,
    "numbers": """
        cmath complex decimal float format fractions hashlib hmac int long math pow random statistics strftime strtod
    """,
}


class Result(unittest.TestResult):
    def __init__(self, report):
        super().__init__()
        self.report = report

    def addSuccess(self, test):
        print("ok", test.id(), file=self.report, flush=True)


def run_module(name):
    # Tests replace sys.stdout and print to it, so the passes go another way.
    result = Result(os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    os.mkdir(name)
    os.chdir(name)
    unittest.defaultTestLoader.loadTestsFromName("test.test_" + name).run(result)
    for test, trace in result.errors + result.failures:
        print("failed", test.id(), trace.splitlines()[-1], file=sys.stderr)
    if result.testsRun <= len(result.errors):
        raise RuntimeError(f"test_{name} did not run")


def save_maps():
    warnings.simplefilter("ignore")
    folder = next(path for path in sys.path if path.endswith("lib-dynload"))
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    for file in os.listdir(folder):
        if file.endswith(suffix):
            importlib.import_module(file.removesuffix(suffix))
    with open("/proc/self/maps") as maps, open(os.environ["MAPS"], "a") as saved:
        saved.write(maps.read())


def in_child(work, *args):
    """Reports whether work came to its end."""
    if (child := os.fork()) == 0:
        try:
            work(*args)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status != 0:
        print(work.__name__, *args, "ended with", status, file=sys.stderr)
    return status == 0


support.use_resources = []  # None would allow all of them, the network too
support.verbose = 0
modules = [name for group in sys.argv[1:] if group != "train" for name in GROUPS[group].split()]
step = 8 if "train" in sys.argv else 1
ended = [in_child(run_module, name) for name in modules[::step]]
sys.exit(0 if in_child(save_maps) and all(ended) else 1)
