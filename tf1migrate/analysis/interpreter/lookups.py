"""Find what a name or an attribute stands for, in frames, objects and modules."""

from __future__ import annotations

import ast
from pathlib import Path

from tf1migrate.analysis.interpreter import containers, tensorflow
from tf1migrate.analysis.interpreter.expressions import Expressions
from tf1migrate.analysis.interpreter.state import Arguments
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Choice,
    Class,
    Const,
    External,
    Frame,
    Function,
    Imported,
    Instance,
    Map,
    Method,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    literal,
    view_of,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.core.imports import module_of

Found = tuple[Value, Binding | None]


def is_called(node: ast.AST) -> bool:
    above = parent(node)
    return isinstance(above, ast.Call) and above.func is node


class Lookups(Expressions):
    def load(self, path: Path) -> Frame | None:
        raise NotImplementedError

    def owner_of(self, name: str) -> Frame:
        frame = self.frame
        scope = frame.module.scope(frame.node)
        if name in scope.bindings:
            return frame
        owner = scope.owner(name)
        while not (owner and frame.node is owner.node) and frame.outer:
            frame = frame.outer
        return frame

    def read_name(self, node: ast.Name) -> Found:
        if binding := self.frame.slots.get(node.id):
            return self._follow(binding)
        frame = owner = self.owner_of(node.id)
        while node.id not in frame.slots and frame.outer and isinstance(frame.node, ast.ClassDef):
            frame = frame.outer
        if binding := frame.slots.get(node.id):
            return self._follow(binding)
        if found := self._starred(frame, node.id):
            return found
        if node.id == "__name__":
            return Const(
                "__main__"
                if self.as_script and self.frame.module is self.trace.entry
                else self.frame.module.path.stem
            ), None
        if node.id in owner.module.scope(owner.node).bindings:
            return Unknown(), None
        return External(module_of(node.id) or f"builtins.{node.id}"), None

    def _starred(self, frame: Frame, name: str, depth: int = 0) -> Found | None:
        stars = frame.slots.get("*")
        for source in (
            reversed(stars.value.items) if stars and isinstance(stars.value, Seq) and depth < 8 else ()
        ):
            if isinstance(source, Imported) and (other := self.load(source.path)):
                if name in other.slots:
                    return self._follow(other.slots[name])
                if found := self._starred(other, name, depth + 1):
                    return found
            elif isinstance(source, External) and tensorflow.symbol_of(f"{source.name}.{name}"):
                return External(f"{source.name}.{name}"), None
        return None

    def _follow(self, binding: Binding, depth: int = 0) -> Found:
        value = binding.value
        if isinstance(value, Imported) and value.name:
            return self._member(value.path, value.name, depth + 1) if depth < 16 else (Unknown(), None)
        return value, binding

    def _member(self, path: Path, name: str, depth: int = 0) -> Found:
        submodule = self.project.submodule(path, name)
        frame = self.load(path)
        binding = frame.slots.get(name) if frame else None
        names_itself = binding and isinstance(binding.value, Imported) and binding.value.path == path
        if binding and not (submodule and names_itself):
            return self._follow(binding, depth)
        if submodule:
            return Imported(submodule), None
        return (frame and self._starred(frame, name)) or (Unknown(), None)

    def read_attribute(self, owner: Value, node: ast.Attribute) -> Found:
        name = node.attr
        if isinstance(owner, External):
            return (Unknown() if owner.name.endswith(".FLAGS") else External(f"{owner.name}.{name}")), None
        if isinstance(owner, Imported):
            return self._member(owner.path, name)
        if isinstance(owner, Instance | Class):
            return self._field(owner, name)
        if isinstance(owner, Choice):
            found = [
                self.read_attribute(option, node)[0]
                for option in owner.options
                if literal(option) is not None
            ]
            return self.merge(found), None
        if isinstance(owner, Seq) and name in owner.fields and owner.exact:
            return owner.items[owner.fields.index(name)], None
        if isinstance(owner, Seq) and owner.kind == "super":
            return Unknown(), None
        if is_called(node):
            return Method(owner, name), None
        if isinstance(owner, Node):
            return tensorflow.attribute(self, owner, node), None
        return view_of([owner]), None

    def _field(self, owner: Instance | Class, name: str) -> Found:
        if isinstance(owner, Instance) and name in owner.slots:
            return owner.slots[name].value, owner.slots[name]
        cls = owner.of if isinstance(owner, Instance) else owner
        binding = next((base.body.slots[name] for base in cls.lineage() if name in base.body.slots), None)
        if binding is None:
            if name == "__dict__" and isinstance(owner, Instance):
                self.lose_sight([held.value for held in owner.slots.values()], "`__dict__`")
            return Unknown(), None
        value = binding.value
        if not isinstance(value, Function) or value.style == "staticmethod":
            return value, binding
        if value.style == "classmethod":
            return Method(cls, value), binding
        if isinstance(owner, Class):
            return value, binding
        if value.style == "property":
            return self.call(Method(owner, value), Arguments()), None
        return Method(owner, value), binding

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.bind(self.owner_of(target.id), target.id, value)
        elif isinstance(target, ast.Attribute):
            self._assign_field(self.evaluate(target.value), target, value)
        elif isinstance(target, ast.Subscript):
            owner = self.evaluate(target.value)
            key = self.subscript(owner, target)
            if isinstance(owner, Node) and owner.value_kind in (ValueKind.TENSOR, ValueKind.SHAPE):
                self.escape("this changes a list or dict of tensors whose contents are not known")
            else:
                containers.set_item(self, owner, key, value, target.slice)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target, value)

    def _assign_field(self, owner: Value, target: ast.Attribute, value: Value) -> None:
        if isinstance(owner, Instance):
            self.bind(owner, target.attr, value)
        elif isinstance(owner, Class):
            self.bind(owner.body, target.attr, value)
        elif isinstance(owner, Imported) and (frame := self.load(owner.path)):
            self.bind(frame, target.attr, value)
        elif isinstance(owner, Node) and owner.value_kind is ValueKind.CONFIG:
            tensorflow.configure(self, owner, target, value)
        else:
            self.note_change(owner)
            self.trace.field_writes.append((target.attr, self.step))
            self.lose_sight(
                [value, owner], f"the attribute `{target.attr}` of an object that cannot be followed"
            )

    def _unpack(self, targets: ast.Tuple | ast.List, value: Value) -> None:
        count = len(targets.elts)
        has_star = any(isinstance(target, ast.Starred) for target in targets.elts)
        if isinstance(value, Map):
            value = containers.items_of(self, value, targets)
        if isinstance(value, Node):
            value.facts["length"] = None if has_star else count
        position = 0
        for n, target in enumerate(targets.elts):
            if isinstance(target, ast.Starred):
                position = n + 1 - count
                rest = containers.get_item(self, value, Const(slice(n, position or None)), target)
                self.assign(target.value, rest)
            else:
                self.assign(target, containers.get_item(self, value, Const(position), target))
                position += 1
