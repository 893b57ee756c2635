import re
from pathlib import Path

import click
from click.core import ParameterSource

from ulpgen.cli.commands import options
from ulpspec.support.diagnostics import InputError
lazy from ulpgen.lit_support.toolchain import NoToolchain, find_toolchain
lazy from ulpgen.runner.generated_suite import GeneratedSuite
lazy from ulpgen.runner.lit_runner import RunOptions, run_suite
lazy from ulpgen.runner.reports import ReportPaths, write_reports
lazy from ulpgen.runner.reports.findings_directory import RESULTS_FILE_NAME
lazy from ulpgen.runner.results import load_results
lazy from ulpgen.runner.selection import (
    check_globs,
    check_results_are_current,
    has_kernel,
    list_kernel_files,
)
lazy from ulpgen.runner.triage import triage_results

_FILE = click.Path(path_type=Path, dir_okay=False)


def _parse_shard(context: click.Context, option: click.Parameter, text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise click.BadParameter("expected K/N with K from 1 to N, such as 2/4")
    return int(parts[1]), int(parts[2])


@click.command()
@click.argument("root", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--llvm", metavar="X", help="An LLVM version or a directory of binaries. Default: the newest."
)
@click.option(
    "--target", "targets", metavar="NAME", multiple=True, help="Default: all; repeatable."
)
@options.only
@click.option("--json", "json_path", type=_FILE, help="Write the findings as JSON.")
@click.option("--junit", type=_FILE, help="Write JUnit XML.")
@click.option("--html", type=_FILE, help="HTML report path. Default: in --findings.")
@click.option(
    "--findings",
    "home",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="Output directory for reproducers and results. Default: DIR/findings/llvm-N.",
)
@click.option(
    "--shard", metavar="K/N", default="1/1", callback=_parse_shard, help="Run shard K of N."
)
@click.option(
    "--from",
    "saved",
    type=_FILE,
    multiple=True,
    help="Classify these saved results without running tests; repeat to merge shards.",
)
@click.option("--like", metavar="N", type=click.IntRange(1), help="Use LLVM N's known bugs.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(1, 86400),
    default=30,
    help="Execution timeout for each kernel.",
)
@options.workers
def command(
    root: Path,
    llvm: str | None,
    targets: tuple[str, ...],
    only: tuple[str, ...],
    json_path: Path | None,
    junit: Path | None,
    html: Path | None,
    home: Path | None,
    shard: tuple[int, int],
    saved: tuple[Path, ...],
    like: int | None,
    timeout: int,
    workers: int | None,
) -> None:
    """Runs the suite in DIR through lit, and reports findings.

    Exits with 1 for a finding that no known bug explains, if nothing was tested, or if --from
    lacks a shard.
    """

    timeout_source = click.get_current_context().get_parameter_source("timeout")
    has_timeout = timeout_source is not ParameterSource.DEFAULT
    if saved and (llvm or targets or only or shard != (1, 1) or has_timeout):
        raise click.UsageError(
            "--from cannot be combined with --llvm, --target, --only, --shard or --timeout"
        )
    suite = GeneratedSuite(root)
    check_globs(suite, only)
    if (like or has_timeout) and not has_kernel(list_kernel_files(suite), only):
        option = "--like" if like else "--timeout"
        raise click.UsageError(f"{option} applies to kernels, and this run selects none")
    try:
        toolchain = None if saved else find_toolchain(llvm)
    except NoToolchain as error:
        raise InputError(str(error)) from None
    results = None if toolchain else load_results(saved)
    if results:
        check_results_are_current(suite, results)
    major = toolchain.major if toolchain else results and results.major
    report_paths = ReportPaths(home or root / "findings" / f"llvm-{major}", json_path, junit, html)
    report_paths.prepare_directories()
    if toolchain:
        results = run_suite(suite, toolchain, RunOptions(targets, only, shard, workers, timeout))
        results.save(report_paths.findings_directory / RESULTS_FILE_NAME)
    assert results
    triage_result = triage_results(suite, results, like, workers)
    for line in write_reports(triage_result, suite.catalogue, report_paths):
        click.echo(line)
    for target, shards in results.missing_shards_by_target.items():
        names = ", ".join(f"{shard_number}/{results.shard_count}" for shard_number in shards[:8])
        names += ", ..." * (len(shards) > 8)
        click.echo(f"INCOMPLETE {target or 'results'}: add --from for shard {names}")
    raise SystemExit(not triage_result.passed)
