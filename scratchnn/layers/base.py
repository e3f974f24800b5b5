"""What every layer has in common. docs/extending.md shows how to write one.

"The book" is Deep Learning from Scratch 2, by Koki Saitoh, whose names this library keeps.

Throughout the library, N is the batch size, T the number of time steps, D the input width, H the
hidden width and V the size of the vocabulary. `dx` is the gradient of the loss with respect to
`x`. A plural such as `xs` is a sequence, with shape (N, T, ·).
"""

import functools
from collections.abc import Callable
from typing import Any, Self

from scratchnn.backend import Array, may_be_true, to_device, xp, zeros_like
from scratchnn.backend.compilable import Compilable
from scratchnn.backend.device import is_on_gpu
from scratchnn.errors import InputError
from scratchnn.layers.children import is_layer, walk
from scratchnn.layers.freezing import mark_frozen, mark_trainable
from scratchnn.layers.half_precision import working_type
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.rereading import reread
from scratchnn.layers.shapes import expect_shape, fits
from scratchnn.layers.weight_lists import Collected, Own, own_lists


class Layer(Compilable):
    """A layer has three methods. Write `backward`, and one or both of `forward` and `step`.

        forward(xs) -> ys                  the output for a whole input
        backward(dys) -> dxs               fills `grads`, using what forward left in `self.cache`
        step(xs, state) -> (ys, state)     continues a sequence, for decoding

    A class that writes only `step` gets a `forward` that runs it from the start of the sequence.

    `params` and `grads` are parallel lists. They hold the weights given to the constructor, and
    then those of the layers in the attributes. Weights are not copied, so giving one array (or its
    `.T`) to two layers ties them together.
    """

    params, grads = Collected(), Collected()
    pointwise = False  # True if the output at each time step depends on that step's input alone
    frozen = always_frozen = False
    whole_pass = "forward"  # the name of the method that `step` has to agree with
    _own: Own

    def __new__(cls, *args: Any, **options: Any) -> Self:
        layer = super().__new__(cls)
        layer._own = Own()  # here, because a subclass in the book's style does not call __init__
        return layer

    def __init__(self, *params: Array) -> None:
        for param in params:
            _check_weight(param)
        self._own.params = list(params)
        self._own.grads = [zeros_like(param) for param in params]

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise InputError(f"{type(self).__name__} has no forward method: write forward(self, x)")

    def backward(self, *gradients: Any, **options: Any) -> Any:
        raise InputError(
            f"{type(self).__name__} has no backward method, so it cannot be trained: write "
            "backward(self, dout), which fills self.grads and returns the input's gradient"
        )

    def step(self, *inputs: Any, **options: Any) -> tuple[Any, Any]:
        """step(xs, state): return the outputs for the new steps `xs`, and the state after them.

        The state is None at the start of a sequence. This default is right for any layer that does
        not look ahead, but it is slow, because it runs `forward` on the whole sequence again.
        Decoding calls `step` inside `inference()`. Anywhere else it acts as a training pass.
        """
        xs, state, *more = inputs
        if self.pointwise:
            return self.forward(xs, *more, **options), None
        return reread(self, self.whole_pass, xs, state, *more, **options)

    def carried_state(self) -> Any:
        """The state for `step` that goes on from where the next `forward` would begin."""
        return None

    def __init_subclass__(cls) -> None:
        """If a subclass writes only one of `forward` and `step`, make the other one from it.

        The inherited one would still compute the parent's function, and decoding would then use
        another network than training did. For the same reason, `pointwise` is not inherited.
        """
        super().__init_subclass__()

        def distance(name: str) -> int:
            """How far up the inheritance chain the attribute is defined."""
            return next(k for k, base in enumerate(cls.__mro__) if name in vars(base))

        to_forward, to_step = distance(cls.whole_pass), distance("step")
        if min(to_forward, to_step) < distance("pointwise"):
            cls.pointwise = False
        if to_forward < to_step:
            cls.step = Layer.step  # type: ignore[method-assign]
        elif to_step < to_forward:
            setattr(cls, cls.whole_pass, _as_a_whole_pass(cls.step))

    def run_step_from_start(
        self, step: Callable[..., Any], xs: Array, *more: Any, **options: Any
    ) -> Any:
        """This is the `forward` of a class that has written only `step`."""
        return step(self, xs, None, *more, **options)[0]

    def current_code(self) -> list[Any]:
        return [type(self).forward.__code__, type(self).step.__code__]

    def freeze(self) -> Self:
        """Keep the weights of this layer, and of the layers inside it, as they are in training."""
        for layer in walk(self):
            params, grads = own_lists(layer)
            mark_frozen(layer, params)
            for grad in grads:
                if may_be_true(grad):  # an array of zeros takes no memory until it is written to
                    grad.fill(0)
        return self

    def unfreeze(self) -> Self:
        for layer in walk(self):
            if not (isinstance(layer, Layer) and layer.always_frozen):
                mark_trainable(layer)
        return self

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """`deepcopy` and `pickle` call this. The copy of a frozen layer is frozen too."""
        vars(self).update(attributes)
        if self.frozen:
            mark_frozen(self, own_lists(self)[0])

    @property
    def cache(self) -> Any:
        """Whatever `forward` keeps for `backward`. Inference does not disturb it."""
        return self._own.cache if keeps_cache() else self._own.inference_cache

    @cache.setter
    def cache(self, value: Any) -> None:
        own = self._own
        if keeps_cache():
            own.lost_a_cache = own.cache_is_unused
            own.cache, own.cache_is_unused = value, value is not None
        else:
            own.inference_cache = value

    def check_cache(self) -> None:
        """Called at the start of `backward`, to catch two mistakes that give wrong gradients."""
        own, name = self._own, type(self).__name__
        if self.cache is None:
            raise RuntimeError(
                f"{name} has no forward pass to go back through: call forward just before "
                "backward, and not inside inference()"
            )
        if own.lost_a_cache and not own.cache_is_unused:
            raise RuntimeError(
                f"one {name} is used twice, but it remembers only its last forward pass. "
                "Make a layer for each use: they can be given the same weights"
            )
        own.cache_is_unused = False

    def check_input(self, name: str, x: Any, *shape: int | str) -> Array:
        """Return `x` on the device and in the type of the weights, if it has the given shape."""
        x = to_device(x, working_type(self._own.params[0]) if self._own.params else None)
        if not fits(x.shape, shape):
            expect_shape(f"{type(self).__name__}: {name}", x, *shape)
        return x


def _as_a_whole_pass(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def forward(self: Layer, xs: Array, *more: Any, **options: Any) -> Any:
        return self.run_step_from_start(step, xs, *more, **options)

    return forward


def _check_weight(param: Any) -> None:
    if is_layer(param):
        raise InputError("super().__init__ takes weights only: assign a layer to an attribute")
    if isinstance(param, int):
        raise InputError("a layer takes its weights as arrays: to give sizes, use from_sizes")
    if not isinstance(param, xp.ndarray):
        remedy = "to_cpu" if is_on_gpu(param) else "to_device"
        raise InputError(f"weights must be arrays on the chosen device: use {remedy}(W)")
    if param.dtype.kind != "f" and param.dtype.name != "bfloat16":
        raise InputError(f"weights must be floating-point numbers, not {param.dtype}")
