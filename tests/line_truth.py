"""Holds what a simulated line did against the truth, and makes up mishaps for one."""

import itertools
from collections import Counter, defaultdict

import numpy as np

from limeline.actuator.controller import LOST
from limeline.config.sim import SimConfig
from limeline.plc.layout import Bits, Flags
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard
from limeline_app.workflows.gathering import Gatherer
from limeline_trainer.teach import teach
from simulated_line import BY_ENCODER, PICTURES, RESTARTS, UNIX_S, Mishap, SimulatedLine

# Small, so that a second of it is quick.
SMALL_LINE = {"width_px": 480, "height_px": 180, "fruit_px": 60, "lanes": 2, "speed_px_s": 360, "spacing": 1.8}
# 15 fruit a second in each lane at the usual speed.
ROUGH_LINE = {"width_px": 640, "height_px": 360, "lanes": 4, "fruit_px": 56, "spacing": 1.7, "speed_px_s": 1428}
ROUGH_LINE |= {"fps": 60, "touching_share": 0.3, "unsteady": True, "dropped_share": 0.02, "debris_share": 0.01}
BODY = 0.4  # a jet within this many diameters of its centre moves a fruit
EJECTOR = {"distance_mm": 520, "divert_distance_mm": 820}
ACTUATORS = {"vision": EJECTOR, "encoder": EJECTOR | BY_ENCODER}
KINDS = *PICTURES, "drops", "stop", "reverse", *RESTARTS
_BRAKING_S, _BACK = 0.3, -0.25


class ScriptedMotion:
    def __init__(self, config, frames, mishaps):
        times_s = np.arange(frames + 1) / config.fps
        wanted = np.ones(len(times_s))
        for kind, share in (("stop", 0), ("reverse", _BACK)):
            for mishap in (each for each in mishaps if each.kind == kind):
                wanted[(times_s >= mishap.at_s) & (times_s < mishap.at_s + mishap.for_s)] = share
        pace, most = [wanted[0]], 1 / (_BRAKING_S * config.fps)
        for share in wanted[1:]:
            pace.append(pace[-1] + np.clip(share - pace[-1], -most, most))
        self._travels_px, self._fps = np.cumsum(pace) * config.speed_px_s / config.fps, config.fps

    def travel_px(self, frame):
        return float(self._travels_px[frame])

    def time_s(self, frame):
        return frame / self._fps


def random_mishaps(seed, count):
    """They come about once a second, so many overlap."""
    rng = np.random.default_rng(seed)
    starts_s, kinds = 1.5 + np.cumsum(rng.exponential(1.0, count)), rng.choice(KINDS, count, p=_odds())
    lengths_s = np.exp(rng.uniform(np.log(0.06), np.log(2.5), count))
    lengths_s += [0.6 * (kind in ("reverse", *RESTARTS)) for kind in kinds]
    return [Mishap(str(k), round(at_s, 2), round(s, 2)) for k, at_s, s in zip(kinds, starts_s, lengths_s, strict=True)]


def _odds():
    weights = np.array([{"dark": 3, "hang": 3, "drops": 2, "stop": 3, "reverse": 2}.get(kind, 0.7) for kind in KINDS])
    return weights / weights.sum()


def run_mishaps(model, mishaps, seed=0, belt=SMALL_LINE, actuators=ACTUATORS, after_s=4, **look):
    config = SimConfig(**belt | {"defect_share": 0.3, "seed": seed} | look)
    frames = round((max((each.at_s + each.for_s for each in mishaps), default=4) + after_s) * config.fps)
    simulator = Simulator(config)
    simulator.layout.motion = ScriptedMotion(config, frames, mishaps)
    return SimulatedLine(simulator, frames, mishaps, **actuators).run(model)


def run_rough_line(model, **belt):
    """Counts against the truth, with the fruit that were hit when firing by vision and by an encoder."""
    simulator = Simulator(SimConfig(**ROUGH_LINE | belt))
    layout, ejector = simulator.layout, {"distance_mm": 700, "dwell_ms": 10}
    frames = layout.motion.frames_to(layout.motion.travel_px(layout.frames()) + ejector["distance_mm"])
    line = SimulatedLine(simulator, frames, vision=ejector, encoder=ejector | BY_ENCODER).run(model)
    scorecard = Scorecard(layout)
    verdicts = {
        fruit: "rejects" if each.eject else "accepts" for each in line.decisions if (fruit := scorecard.add(each))
    }
    counts = scorecard.finish(frames) + Counter(verdicts.values())
    for name, ejectors in line.ejectors.items():
        counts.update(f"{verdicts[fruit]} hit by {name}" for fruit in filter(hit_test(line, ejectors), verdicts))
        counts.update(f"{event['event']} by {name}" for event in ejectors.named("fault", *LOST))
    return counts


def teach_line(folder, belt, fruit=150):
    """A model that carries its belt."""
    lesson = SimConfig(**belt | {"debris_share": 0, "unsteady": False}, fruit=fruit, defect_share=0, seed=100)
    teach(Gatherer().from_recording(Simulator(lesson).recording), folder)
    return folder


def decisions_by_fruit(line):
    """Those that match no fruit are under None."""
    found = defaultdict(list)
    for each in line.decisions:
        found[line.layout.fruit_at(each.frame, each.x_px, each.y_px)].append(each)
    return found


def passing_px(line, fruit, distance_mm):
    """The belt's travel when the fruit is that far past the middle of the picture."""
    return fruit.belt_px + line.layout.length_px / 2 + distance_mm


def hit_test(line, ejectors):
    """A function that says whether a fruit was in the way of a jet."""
    spans = defaultdict(list)
    for (from_s, valves, *_), (to_s, *_) in itertools.pairwise(ejectors.levels):
        for lane in valves:
            spans[lane].append((from_s, to_s))
    jets = {lane: np.sort(line.travel_at(np.array(each)), axis=1).T for lane, each in spans.items()}

    def is_hit(fruit):
        at_px, reach_px = passing_px(line, fruit, ejectors.config.distance_mm), BODY * fruit.size_px
        low_px, high_px = jets.get(fruit.lane, np.empty((2, 0)))
        return bool(((low_px - reach_px < at_px) & (at_px < high_px + reach_px)).any())

    return is_hit


def shot_errors_mm(line, ejectors):
    """For each shot that was not reported as lost, how far the jet was from its own fruit."""
    sent = {(each.session, each.seq): each for each in line.decisions}
    lost = {(event["session"], event["seq"]) for event in ejectors.named(*LOST)}
    for event in ejectors.named("fire"):
        decision = sent[key := (event["session"], event["seq"])]
        fruit = line.layout.fruit_at(decision.frame, decision.x_px, decision.y_px)
        if fruit and key not in lost and decision.reason != "clump":
            at_px = line.travel_at(event["at"] + event["dwell_ms"] / 2000)
            yield decision, float(at_px - passing_px(line, fruit, ejectors.config.distance_mm))


def breaches(line):
    """Each way in which the line failed its promises, with a few words on each case."""
    by_fruit, found = decisions_by_fruit(line), []
    found += [("ghost", each.frame) for each in by_fruit.pop(None, [])]
    for decisions in by_fruit.values():
        # A new run judges afresh what it finds in view, since the shots that the last one asked for are lost.
        if max(Counter(each.session for each in decisions).values()) > 1:
            found.append(("repeat", [(each.frame, each.x_px, each.reason) for each in decisions]))
    found += [("accepted short", each.frame) for each in line.decisions if not each.eject and each.views < 4]
    found += [("undecided", fruit.id) for fruit in _photographed(line) if fruit not in by_fruit]
    for name, ejectors in line.ejectors.items():
        tolerance_mm = ejectors.config.tolerance_mm
        errors = shot_errors_mm(line, ejectors)
        found += [("wrong shot", (name, each.frame, each.reason, mm)) for each, mm in errors if abs(mm) > tolerance_mm]
        is_hit = hit_test(line, ejectors)
        for fruit in _bad_fruit(line):
            if not (is_hit(fruit) or _is_diverted(line, ejectors, fruit)):
                found.append(("passed", (name, fruit.id, [(x.frame, x.reason) for x in by_fruit.get(fruit, [])])))
    return found + list(_bridge_breaches(line)) + list(_slow_recoveries(line))


def _all_fruit(line):
    return map(line.layout.fruit, line.layout.numbers_between(0, line.travels_px.max()))


def _photographed(line):
    """Whole and on their first way through, by a run that did not then end."""
    ends_s = [each.at_s for each in line.mishaps if each.kind in RESTARTS]
    furthest_px = np.maximum.accumulate(line.travels_px)
    frames = [n for n in line.photographed if n < len(line.times_s) - 30 and line.travels_px[n] >= furthest_px[n]]
    for fruit in _all_fruit(line):
        along_px = line.travels_px[frames] - fruit.belt_px
        times_s = line.times_s[frames][(along_px > fruit.size_px) & (along_px < line.layout.length_px - fruit.size_px)]
        if len(times_s) and not any(times_s[0] < at_s + 0.05 for at_s in ends_s if at_s - times_s[-1] < 3):
            yield fruit


def _bad_fruit(line):
    """With a defect that four spread views cannot miss, and well past the gate by the end."""
    for fruit in _all_fruit(line):
        if fruit.defect == "rot" and passing_px(line, fruit, EJECTOR["divert_distance_mm"]) < line.travels_px[-1] - 100:
            yield fruit


def _is_diverted(line, ejectors, fruit):
    """By the gate as it first comes there, and within a stretch that was reported."""
    at_gate_s = line.times_s[np.argmax(line.travels_px >= passing_px(line, fruit, ejectors.config.divert_distance_mm))]
    divert = [divert for time_s, _, divert, _ in ejectors.levels if time_s <= at_gate_s][-1]
    along_px = line.travels_px - fruit.belt_px
    in_view_s = line.times_s[(along_px > -fruit.size_px / 2) & (along_px < line.layout.length_px + fruit.size_px / 2)]
    stretches = [(event["from_s"] or 0, event["to_s"]) for event in ejectors.named("unjudged")]
    return divert and any(((in_view_s > start - 0.04) & (in_view_s < end + 0.04)).any() for start, end in stretches)


def _bridge_breaches(line):
    taken = [(now_s, summary, result) for now_s, summary, results in line.scans for result in results]
    published = [each for each in line.decisions if each.published_at - UNIX_S < line.now_s - 0.1]
    if [result.seq for *_, result in taken][: len(published)] != [each.seq for each in published]:
        yield "bridge lost results", len(taken)
        return
    seen_s = line.times_s[line.photographed]
    for (now_s, summary, result), decision in zip(taken, published, strict=False):
        fruit = line.layout.fruit_at(decision.frame, decision.x_px, decision.y_px)
        placed = result.flags & Flags.PLACED and result.flags & Flags.EJECT and summary.bits & Bits.BELT_KNOWN
        coasting = now_s - seen_s[seen_s < now_s].max() > 0.15  # through a hang, in which it cannot know of a stop
        if fruit and placed and not coasting:
            error_mm = summary.belt_mm - result.position_mm - (line.travel_at(now_s) - passing_px(line, fruit, 0))
            if abs(error_mm) > 20 and decision.reason != "clump":
                yield "bridge misplaced", (decision.frame, decision.reason, float(error_mm))


def _slow_recoveries(line):
    """A run ends 4 s after its last mishap."""
    for name, ejectors in line.ejectors.items():
        if line.states[-1][1] != "running" or not ejectors.levels[-1][3]:
            yield "not running", (name, line.states[-1], ejectors.named("fault")[-1:])
