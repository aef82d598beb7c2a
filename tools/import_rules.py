"""A contract for import-linter, whose own kinds would need one entry for each package."""

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, output


class PrivateModules(Contract):
    """A module that is no package is imported only from within the package that holds it."""

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        breaches = []
        for module in sorted(graph.modules):
            package = module.rpartition(".")[0]
            if package.startswith("neurovnn.") and not graph.find_children(module):
                for importer in sorted(graph.find_modules_that_directly_import(module)):
                    if not f"{importer}.".startswith(f"{package}."):
                        breaches.append(f"{importer} -> {module}")
        return ContractCheck(kept=not breaches, metadata={"breaches": breaches})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for breach in check.metadata["breaches"]:
            output.print_error(breach)
