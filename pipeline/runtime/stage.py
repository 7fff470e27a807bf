"""Runs some of a graph's operators on each packet, in order, on one thread."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any

from ..codec import from_plain
from ..errors import InputError, RunError, without_secrets
from ..graph import Node
from ..graph.signature import STATE_PORT
from ..operator import Missing, Operator, StateUpdate, overrides
from ..packet import Packet, Revision
from ..tracebacks import show_traceback

MAX_FAILURES_IN_A_ROW = 10
FAILED, NO_OUTPUT = Missing("error"), Missing("no_output")
log = logging.getLogger("gazepipe")


@contextmanager
def blaming(node: Node, doing: str) -> Iterator[None]:
    """Turns a stray exception into an error that names the node."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        _trace(node, error)
        raise RunError(f"Node '{node.name}' failed {doing}: {type(error).__name__}: {error}") from error


def _trace(node: Node, error: Exception) -> None:
    if not node.kind.__module__.startswith("gazepipe."):
        show_traceback(error)


@contextmanager
def opened(node: Node, *, resuming: bool = False) -> Iterator[Operator]:
    """Builds and opens the node's operator, and closes it afterwards."""
    operator = node.build()
    operator.resuming = resuming
    with blaming(node, "to start"):
        operator.open()
        operator.reset()
    try:
        yield operator
    finally:
        with blaming(node, "to close"):
            operator.close()


class Step:
    """A step calls one operator with a packet's values, and adds its answer to the packet."""

    def __init__(self, node: Node, operator: Operator) -> None:
        self.name, self.node, self.operator = node.name, node, operator
        self.busy_since_s: float | None = None
        signature = node.signature
        self._process = operator.process
        self._wiring = [
            (name, source, signature.port(name)) for name, source in node.inputs.items() if name != STATE_PORT
        ]
        self._state_type, self._state_source = signature.state, node.inputs.get(STATE_PORT)
        self._stamp_argument = signature.stamp_argument
        self._is_sink = node.is_sink
        # A type may define `as_correction_of`, to keep its fields in step when an operator changes only some.
        self._corrected = signature.output if hasattr(signature.output, "as_correction_of") else None
        self._failures = 0

    def arguments(self, packet: Packet) -> dict[str, Any] | Missing:
        arguments = {}
        for name, source, port in self._wiring:
            value = packet.values[source]
            if type(value) is Missing and not port.takes_missing:
                if not port.takes_none:
                    return value
                value = None
            arguments[name] = value
        return arguments

    def __call__(self, packet: Packet) -> None:
        if self._state_source and isinstance(update := packet.values[self._state_source], StateUpdate):
            self.operator.state = from_plain(self._state_type, update.states[self.name])
            self.operator.reset()
        arguments = self.arguments(packet)
        if isinstance(arguments, Missing):
            packet.values[self.name] = arguments
            return
        if self._stamp_argument:
            arguments[self._stamp_argument] = packet.stamp
        self.busy_since_s = started_s = perf_counter()
        try:
            answer = self._process(**arguments)
            for given in arguments.values() if self._corrected and not self.operator.smooths else ():
                if type(given) is type(answer) is self._corrected:
                    answer = answer.as_correction_of(given)
            self._failures = 0
        except (InputError, RunError):
            raise
        except Exception as error:
            answer = self._failed(error, packet)
        packet.spans_s[self.name] = started_s, perf_counter()
        packet.values[self.name] = NO_OUTPUT if answer is None else answer
        self.busy_since_s = None

    def end_of_stream(self, last: dict[str, Any]) -> None:
        arguments = {name: last[source] for name, source, _ in self._wiring if source in last}
        with blaming(self.node, "to finish"):
            if (value := self.operator.end_of_stream(**arguments)) is not None:
                last[self.name] = value

    def _failed(self, error: Exception, packet: Packet) -> Missing:
        _trace(self.node, error)
        self._failures += 1
        message = f"Node '{self.name}' failed on frame {packet.stamp.frame}: {type(error).__name__}: {error}"
        if self._failures >= MAX_FAILURES_IN_A_ROW:
            raise RunError(f"{message} ({self._failures} frames in a row)") from error
        if self._is_sink and isinstance(error, OSError):  # carrying on would lose data unseen
            raise RunError(message) from error
        log.warning(without_secrets(message))
        return FAILED


class Stage(ExitStack):
    """A stage is a run of operators that share a thread. They are open until it is exited."""

    def __init__(self, nodes: Iterable[Node], *, resuming: bool = False) -> None:
        super().__init__()
        self._nodes, self._changes = list(nodes), dict[str, int]()
        with ExitStack() as opening:
            self._held = [opening.enter_context(ExitStack()) for _ in self._nodes]
            self.steps = [
                Step(node, held.enter_context(opened(node, resuming=resuming)))
                for node, held in zip(self._nodes, self._held, strict=True)
            ]
            self.push(opening.pop_all())
        self._senders = [index for index, node in enumerate(self._nodes) if overrides(node.kind, "outgoing")]

    def process(self, packet: Packet) -> None:
        if packet.revision:
            self._revise(packet.revision)
        steps = iter(self.steps)
        try:
            for step in steps:
                step(packet)
        except KeyboardInterrupt:
            if step.node.is_sink:  # the other sinks can still take the packet, and it may carry markers
                packet.values.setdefault(step.name, NO_OUTPUT)
                for step in steps:
                    step(packet)
            raise
        for index in self._senders:
            step = self.steps[index]
            with blaming(step.node, "to send"):
                if messages := step.operator.outgoing():
                    packet.messages[step.name] = messages

    def deliver(self, name: str, message: Any) -> None:
        step = next(step for step in self.steps if step.name == name)
        with blaming(step.node, "to take a message"):
            step.operator.receive(message)

    def end_of_stream(self, last: dict[str, Any]) -> None:
        """Adds to `last`, by node, what each operator still holds."""
        for step in self.steps:
            step.end_of_stream(last)

    def _revise(self, revision: Revision) -> None:
        for index, (first, held) in enumerate(zip(self._nodes, self._held, strict=True)):
            if (change := revision.nodes.get(first.name)) and change.number != self._changes.get(first.name):
                node = replace(first, parameters=first.parameters | change.parameters, state=change.state)
                held.close()
                self.steps[index] = Step(node, held.enter_context(opened(node)))
                self._changes[node.name] = change.number
