"""Reports the settings of a suite that take effect in none of its tests' rows."""

from collections.abc import Sequence

from ulpspec.model.targets import Target
from ulpspec.sema.properties import parse_text
from ulpspec.sema.suites.definitions import SuiteFunctionDefinition
from ulpspec.sema.suites.settings import SuiteSettings, is_enabled
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import SpecError
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import list_items

_LLC_KEYS = ("targets", "isel", "convention", "addrspace", "options")
_NOT_COMPILED = "llc does not compile a test without an 'expect' pattern or 'execute'"


class SettingUsageTracker:
    """Tracks whether each setting of a suite takes effect in at least one test row."""

    def __init__(self, scope: SymbolTable) -> None:
        self._scope = scope
        self._errors: dict[Span, str] = {}
        self._effective: set[Span] = set()

    def record_switches(self, owner: ast.Suite | ast.Test, inherited: SuiteSettings) -> None:
        """Record the `strict` and `execute` clauses of `owner`.

        A false condition takes effect only by overriding an `inherited` switch.
        """
        for switch in (clause for clause in owner.clauses if isinstance(clause, ast.Switch)):
            overrides = inherited.strict if switch.text == "strict" else inherited.execute
            reason = None if overrides or is_enabled(switch) else "its condition never holds"
            self._record_setting(switch.span, switch.text, reason)

    def record_test(
        self, definition: SuiteFunctionDefinition, targets: Sequence[Target], is_compiled: bool
    ) -> None:
        """Record which settings take effect in `definition`, one row of a test."""
        settings = definition.settings
        reasons = {} if is_compiled else dict.fromkeys(_LLC_KEYS, _NOT_COMPILED)
        if not definition.uses_default_address_space:
            reasons["addrspace"] = "no load or store uses the default address space"
        if is_compiled and dict(settings.target_selectors).keys() >= set(targets):
            reasons["isel"] = "every target has its own selectors in brackets"
        for key, span in settings.key_spans:
            self._record_setting(span, key, reasons.get(key))
        owners: list[ast.TestParameters | ast.Store] = [
            *definition.test.parameters,
            *definition.get_clauses(ast.Store),
        ]
        for owner in owners:
            for qualifier in owner.qualifiers:
                name = qualifier.text or "addrspace"
                self._record_setting(qualifier.span, name, None if is_compiled else _NOT_COMPILED)
        for expect in definition.get_clauses(ast.Expect) if settings.targets else ():
            for node in (
                node for target_list_node in expect.targets for node in list_items(target_list_node)
            ):
                is_excluded = set(targets).isdisjoint(self._scope.resolve_targets([node]))
                reason = "it is not among the test's 'targets'" if is_excluded else None
                self._record_setting(node.span, parse_text(node), reason)

    def report_unused_settings(self) -> None:
        """Report each setting that took effect in no recorded row."""
        for span, message in self._errors.items():
            if span not in self._effective:
                self._scope.diagnostics.add(SpecError(span, message))

    def _record_setting(self, span: Span, name: str, reason: str | None) -> None:
        """Record the setting `name`. `reason` is why it has no effect in this row, or None."""
        if reason:
            self._errors.setdefault(span, f"'{name}' has no effect: {reason}")
        else:
            self._effective.add(span)
