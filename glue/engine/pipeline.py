"""Has LLVM optimise a kernel once, whole.

Numba would optimise each helper with all that it calls, and make machine code for it that nobody runs.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites


class HelperPipeline(Compiler):
    """Numba's own, less the fusing of array expressions, which cannot take a float32 constant."""

    def define_pipelines(self) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        (passes,) = super().define_pipelines()
        passes.passes = [entry for entry in passes.passes if entry[0] is not NopythonRewrites]
        passes.finalize()
        return [passes]


class _HelperLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Callers get a copy. The original keeps only its variables, which Numba expects to find."""
        self._for_callers = self._final_module.clone()
        for kept, unused in zip(self._for_callers.functions, self._final_module.functions, strict=True):
            if not kept.is_declaration:
                kept.linkage = "linkonce_odr" if kept.linkage == binding.Linkage.external else kept.linkage
                unused.linkage = "available_externally"

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._for_callers


class KernelPipeline(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Loops vectorise only if their callees were inlined and tidied before, and they were not unrolled."""
        options = binding.create_pipeline_tuning_options(speed_level=1)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)
        super()._optimize_final_module()
