"""Running a plan on a GPU: generated kernels, products by cuBLAS, and reductions by CuPy."""

from collections.abc import Callable

from scratchnn.backend.device import Array, address_of, xp
from scratchnn.backend.gpu import cublas
from scratchnn.backend.gpu.kernels import Launcher, offset_at
from scratchnn.backend.planning import Kernel, Plan, Product, Stage
from scratchnn.backend.tracing import UntraceableError, View


class Program:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.before, self.stages = (
            [self._launcher(x) for x in y] for y in (plan.before, plan.stages)
        )

    def run(self, arguments: list[Array]) -> list[Array]:
        arrays = arguments + [xp.empty(shape, self.plan.dtype) for shape in self.plan.shapes]
        for launch in self.before:
            launch(arrays, 0)
        for t in range(self.plan.steps):
            for launch in self.stages:
                launch(arrays, t)
        return arrays

    def _launcher(self, stage: Stage) -> Callable[[list[Array], int], None]:
        dtype = self.plan.dtype
        if isinstance(stage, Kernel):
            return Launcher(stage, dtype).launch
        if isinstance(stage, Product):
            views = stage.a, stage.b, stage.out
            if not all(cublas.layout(x[1:3], x[3:5], 1) for x in views):
                raise UntraceableError("cuBLAS needs contiguous rows or contiguous columns")

            def multiply(arrays: list[Array], t: int) -> None:
                a, b, out = (
                    cublas.Matrices(
                        address_of(arrays[x.array]) + offset_at(x, t) * dtype.itemsize,
                        x[1:3],
                        x[3:5],
                    )
                    for x in views
                )
                cublas.multiply(a, b, out, dtype)

            return multiply

        # CuPy works on arrays, so the rows are copied to and from arrays of their own if need be.
        x, out = (
            self.plan.new_matrix(*view[1:3]) if self._is_part(view) else view
            for view in (stage.x, stage.out)
        )
        copies = [
            Launcher(Kernel(*a[1:3], (("load", 0), ("store", 0, 1)), [a, b], []), dtype).launch
            if a != b
            else None
            for a, b in ((stage.x, x), (out, stage.out))
        ]

        def reduce(arrays: list[Array], t: int) -> None:
            if copies[0]:
                copies[0](arrays, t)
            whole = arrays[x.array]
            if whole.size != x.rows * x.columns:  # the first columns of an argument's only row
                whole = whole[..., : x.columns]
            found = getattr(whole.reshape(x[1:3]), stage.name)(axis=1)
            arrays[out.array][...] = found.reshape(arrays[out.array].shape)
            if copies[1]:
                copies[1](arrays, t)

        return reduce

    def _is_part(self, view: View) -> bool:
        return view != View(view.array, view.rows, view.columns, view.columns, element=view.element)
