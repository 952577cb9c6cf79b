"""Run the trials of `etl tune`."""

import json
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from etl._hashes import digest
from etl.compiler.names import qualified, quoted
from etl.console import Console
from etl.display import counted
from etl.errors import EtlError, ProjectError, suggest, unknown_model
from etl.evaluate.differences import difference
from etl.evaluate.held_out import held_out_name, held_out_query
from etl.evaluate.judge import Judging, TooLittleTextError, choose_judge
from etl.evaluate.ledger import add_to_ledger, read_ledger
from etl.project.nodes import Node
from etl.project.profiles import Options
from etl.store.ownership import claim
from etl.tune.findings import Check, Findings, describe
from etl.tune.objectives import Metric, NoScoreError, ProxyLoss, corpus_of, volume_of
from etl.tune.space import Space, Values
from etl.tune.study import Outcome, Study
from etl.tune.trial_builds import Trial, TrialBuildError, build_trial
from etl.workspace.earlier_runs import with_remembered_vars
from etl.workspace.workspace import Workspace, open_workspace

_DEFAULT_SAMPLE = 2000
# A lower floor does not shrink the proxy's budget further.
_LEAST_BUDGETED_SHARE = 0.2


@dataclass(frozen=True)
class Request:
    model: str
    searches: Sequence[str]
    metric: Metric | None
    judging: Judging
    floor: float
    trials: int


def tune(options: Options, console: Console, request: Request) -> Findings:
    remembered = (
        with_remembered_vars(options).remembered_vars
        or with_remembered_vars(replace(options, sample=None)).remembered_vars
    )
    sample = options.sample or _DEFAULT_SAMPLE
    workspace = open_workspace(
        replace(options, sample=sample, remembered_vars=remembered, is_trial=True), console
    )
    search = _Search(workspace, request)
    if remembered:
        console.log("info", f"With the last build's vars: {json.dumps(remembered, default=str)}")
    with workspace.writing():
        return search.run()


class _Search:
    def __init__(self, workspace: Workspace, request: Request) -> None:
        self._workspace, self._console, self._request = workspace, workspace.console, request
        graph = workspace.graph
        if request.model not in graph.order:
            raise unknown_model(request.model, graph.order)
        self._space = Space(workspace, request.searches)
        self._wanted(workspace)  # refuses a wrong metric before anything is built
        self._held_out = None if request.metric else held_out_name(workspace, request.judging.held_out)
        if not (request.metric or self._held_out or request.judging.command):
            fix = "pass --held-out with trusted text, or --maximize or --minimize with a query"
            raise ProjectError("there is nothing to score a trial by", fix=fix)

    def run(self) -> Findings:
        request, log = self._request, self._console.log
        query = held_out_query(self._workspace, self._held_out)
        log("info", f"Building {request.model} with the current settings in {self._workspace.path}")
        with self._build({}, query.parents if query else []) as current:
            self._check_names(current)
            if not (volume := volume_of(current, request.model)):
                raise ProjectError(f"{request.model} is empty in this sample", fix="raise --sample")
            self._whole_volume = volume
            self._objective = request.metric or self._proxy_loss(current)
            study = self._open_study(current)
            note = current.sample_note
            if study.outcomes:
                log("info", f"Resuming after {counted(len(study.outcomes) - 1, 'trial')}")
            else:
                study.add(self._measure(Outcome(0, {}, None, None, None, {}), current))
                log("info", f"Current settings: {describe(study.outcomes[0])}")
        try:
            while len(study.outcomes) <= request.trials:
                if not (asked := study.ask()):
                    log("info", "Stopping, since no untried settings come up.")
                    break
                self._try(study, *asked)
        except KeyboardInterrupt:
            log("warn", f"The same command goes on after trial {len(study.outcomes) - 1}.")
            raise
        if not any(outcome.trial for outcome in study.scored):
            fix = f"search other values, or lower --min-kept. The trials are in {study.path}"
            raise EtlError(f"no trial has a score. The last: {study.outcomes[-1].problem}", fix=fix)
        return Findings(self._workspace, self._space, study, self._objective.unit, self._check(study), note)

    def _build(self, values: Values, also: Sequence[str] = ()) -> AbstractContextManager[Trial]:
        return build_trial(self._space, values, lambda trial: [*self._wanted(trial), *also], self._console)

    def _wanted(self, workspace: Workspace) -> list[str]:
        return [self._request.model, *(key for node in self._metric(workspace) for key in node.parents)]

    def _metric(self, workspace: Workspace) -> list[Node]:
        return [workspace.compiler.inline(metric.sql)] if (metric := self._request.metric) else []

    def _proxy_loss(self, current: Trial) -> ProxyLoss:
        request = self._request
        judge = choose_judge(current, request.judging, self._held_out)
        if len(judge.held_out.texts) == 1:
            fix = "give it more, since half of it is kept from the search to check the result"
            raise ProjectError("the held-out text is one passage", fix=fix)
        corpus, share = corpus_of(current, request.model), min(max(request.floor, _LEAST_BUDGETED_SHARE), 1)
        budget = request.judging.budget or judge.default_budget(corpus, share)
        judge.training_texts(corpus, 1, budget)
        seeds = request.judging.seeds
        self._console.log(
            "info", f"Each trial trains {judge.proxy.name} on {budget:,} bytes with {counted(seeds, 'seed')}"
        )
        return ProxyLoss(judge, request.model, budget, seeds)

    def _open_study(self, current: Trial) -> Study:
        """Open this search's own file, since trials of another question, code or input would mislead."""
        request, graph = self._request, current.workspace.graph
        key = digest(
            request.model,
            sorted(request.searches),
            request.floor,
            self._objective.identity,
            self._workspace.settings.vars,
            [current.get(name).id for name in self._wanted(current.workspace)],
            sorted(check.checksum for check in graph.checks),
        )
        path = claim(self._workspace.path, f"searches/{key[:12]}/trials.jsonl")
        claim(self._workspace.path, f"searches/{key[:12]}/.trials.jsonl.lock")
        return Study(path, self._space, self._objective.higher_is_better, request.floor)

    def _check_names(self, current: Trial) -> None:
        """Flag searched names that change nothing, since the search would still report a best value."""
        graph, model = current.workspace.graph, self._request.model
        relations = graph.with_inputs(self._wanted(current.workspace))
        nodes = [*(graph.nodes[key] for key in relations), *self._metric(current.workspace)]
        read = set().union(*(node.vars_read for node in nodes))
        for one in self._space.dimensions:
            if one.owner not in (relations if one.is_cell else read):
                self._console.log("warn", f"With the current settings, {model} does not read `{one.owner}`.")
            elif one.is_cell and one.current is None:
                column = self._space.seed_column(one.owner)
                if current.has(model, column):
                    sql = f"select distinct cast({quoted(column)} as varchar) as name from {qualified(model)}"
                    known = [row["name"] for row in current.records(sql) if row["name"]]
                    if one.within not in known:
                        cause = f"in this sample, no row of {model} has the {column} `{one.within}`"
                        raise ProjectError(cause, fix=suggest(one.within, known))

    def _try(self, study: Study, picks: Values, values: Values) -> None:
        started, outcome = time.monotonic(), Outcome(len(study.outcomes), values, None, None, None, picks)
        try:
            with self._build(values) as built:
                outcome, work = self._measure(outcome, built), f"{len(built.rebuilt)} rebuilt"
        except TrialBuildError as error:
            outcome, work = replace(outcome, problem=error.cause.partition("\n")[0]), "failed"
        study.add(outcome)
        timing = f"{work}, {time.monotonic() - started:.1f}s"
        self._console.log(
            "info", f"Trial {outcome.trial} of {self._request.trials} [{timing}]: {describe(outcome)}"
        )

    def _measure(self, outcome: Outcome, built: Trial) -> Outcome:
        kept = volume_of(built, self._request.model) / self._whole_volume
        if kept < self._request.floor:
            return replace(outcome, kept=kept, problem="under the floor")
        try:
            return replace(outcome, kept=kept, score=self._objective.score(built))
        except (NoScoreError, TooLittleTextError) as error:
            return replace(outcome, kept=kept, problem=error.cause)

    def _check(self, study: Study) -> Check | None:
        """Score the best trial again on unseen text, since the best of many noisy scores flatters itself."""
        best, objective = study.ranked[0], self._objective
        if not best.trial or not isinstance(objective, ProxyLoss):
            return None
        path = study.path.with_name("checks.jsonl")
        scores = {record["trial"]: record["scores"] for record in read_ledger(path, "trial", "scores")}
        for outcome in (study.outcomes[0], best):
            if outcome.trial not in scores:
                self._console.log("info", f"Scoring trial {outcome.trial} on what the search did not see")
                with self._build(outcome.settings) as built:
                    scores[outcome.trial] = objective.unseen_scores(built)
                add_to_ledger(path, {"trial": outcome.trial, "scores": scores[outcome.trial]})
        before, after = scores[0], scores[best.trial]
        return Check(before, after, difference(before, after, objective.higher_is_better))
