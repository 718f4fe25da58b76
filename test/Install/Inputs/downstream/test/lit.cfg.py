# flake8: noqa: F821 (lit defines `config` and `lit_config`)
import os

import lit.formats

config.name = "downstream"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir"]
config.test_exec_root = lit_config.params["build"]
config.environment["PATH"] = os.pathsep.join(
    [lit_config.params["build"], lit_config.params["llvm"], os.environ["PATH"]])
