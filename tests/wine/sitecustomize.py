"""Every Python that a test starts under Wine runs this first.

Wine's screen is Xvfb's, but n400lab can tell that only on Linux. It would refuse the screen for having no refresh.
"""

import sys
from importlib.machinery import PathFinder


class VirtualScreen:
    @staticmethod
    def find_spec(name, path, target=None):
        if name != "experiment.presentation.screen":
            return None
        spec = PathFinder.find_spec(name, path, target)
        run = spec.loader.exec_module

        def exec_module(module):
            run(module)
            module.Screen.virtual = property(lambda self: True, lambda self, value: None)

        spec.loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, VirtualScreen)
