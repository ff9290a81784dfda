"""The instrumentation that runs inside a Keras 3 or PyTorch program's process, for `verify`.

That process may have any Python from 3.9 on, without this package's dependencies. So these modules
import only NumPy, the framework that they hook, and the probe's framework-independent modules.
"""
