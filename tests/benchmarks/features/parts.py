"""Which jobs are timed, on which sites, and at which sizes."""

import itertools
import shutil
from collections import defaultdict

from tests.benchmarks.features import jobs
from tests.benchmarks.features.costs import growth
from tests.benchmarks.features.interfaces import INTERFACES
from tests.benchmarks.features.sites import Site
from tests.benchmarks.figures import Figure

PARTS = ("calibration", "people", "photos", "video", "evaluate", "interfaces")

# Sizes: a small one, the usual one, and ten times that.
PEOPLE = {
    "deep": (100, 1000, 10_000),
    "esvm": (10, 100, 1000),
    "gabor": (10, 100, 1000),
    "eigenfaces": (10, 100, 1000),
}
PASSERS_BY = (40, 80, 800)
PHOTOS = (10, 50, 500)
MEGAPIXELS = (0.3, 2.4, 24)
FACES = (1, 5, 50)
SECONDS = (2, 4, 40)
LABELED = (5, 10, 100)


class Bench:
    """One recognizer's parts. Listing, syncing and annotating are timed with `deep` alone."""

    def __init__(self, inputs, folder, recognizer):
        self._inputs, self._folder, self._recognizer = inputs, folder, recognizer
        self._sizes, self._default = PEOPLE[recognizer], recognizer == "deep"
        self._homes = (folder / f"site-{number}" for number in itertools.count())
        self._still = min(inputs.people(1).iterdir())
        self._probe = max(inputs.probes(2).iterdir())  # The first shows two faces.

    def calibration(self):
        costs = []
        for count in PASSERS_BY:
            with self._site().served() as site:
                costs.append(site.cost(jobs.calibrate(self._inputs.passers_by(count))))
        yield from self._report("calibrate on {:,} photos", PASSERS_BY, costs)

    def people(self):
        costs = defaultdict(list)
        for count in self._sizes:
            for name, job_growth, cost in self._life_of_list(count):
                costs[name, job_growth].append(cost)
        for (name, job_growth), each in costs.items():
            yield from self._report(name, self._sizes, each, job_growth)

    def photos(self):
        inputs = self._inputs
        for name, sizes, job in (
            ("identify {} photos", PHOTOS, lambda n: jobs.identify_many(inputs.probes(n))),
            ("a portrait of {} MP", MEGAPIXELS, lambda n: jobs.identify(inputs.photo(n))),
            ("6 MP with {} faces", FACES, lambda n: jobs.identify(inputs.photo(6, n), n)),
            ("no face in {} MP", MEGAPIXELS, lambda n: jobs.identify(inputs.photo(n, 0), 0)),
        ):
            yield from self._by_size(name, sizes, job)

    def video(self):
        for height in (1080, 2160):
            yield from self._by_size(
                f"screen {{}} s of {height}p",
                SECONDS,
                lambda seconds, height=height: jobs.screen(self._inputs.video(height, seconds)),
            )
        if self._default:
            yield from self._by_size(
                "screen and annotate {} s of 1080p",
                SECONDS,
                lambda seconds: jobs.annotate(self._inputs.video(1080, seconds)),
            )

    def evaluate(self):
        site, passers_by = self._site(), self._inputs.passers_by(PASSERS_BY[1])
        costs = [
            site.cost(jobs.evaluate(self._inputs.labeled(count), self._recognizer, passers_by))
            for count in LABELED
        ]
        yield from self._report("evaluate {} people", LABELED, costs)

    def interfaces(self):
        inputs, share = self._inputs, PHOTOS[1]
        with self._site().served() as site:
            calibrating = jobs.calibrate(inputs.passers_by(PASSERS_BY[1]))
            site.cost(calibrating)
            yield from self._across(
                site, f"calibrate on {PASSERS_BY[1]} photos", lambda _: calibrating
            )
        with self._usual_site().served() as site:
            listed = site.people()
            for name, job in {
                "verify": jobs.verify(self._still.stem, self._probe),
                "compare": jobs.compare(self._still, self._probe),
                f"identify {share} photos": jobs.identify_many(inputs.probes(share)),
                "a portrait of 24 MP": jobs.identify(inputs.photo(24)),
                "a portrait of 63 MiB": jobs.identify(inputs.photo(22, suffix=".bmp")),
                "6 MP with 50 faces": jobs.identify(inputs.photo(6, 50), 50),
                f"screen {SECONDS[1]} s of 1080p": jobs.screen(inputs.video(1080, SECONDS[1])),
                "list people": jobs.list_people(len(listed)),
                "export one": jobs.export(listed[0], site.home),
            }.items():
                site.cost(job)
                yield from self._across(site, name, lambda _, job=job: job)
            yield from self._across(site, "rebuild", lambda _: jobs.rebuild())
            yield from self._across(site, "erase 10", lambda turn: jobs.erase(listed[turn::4][:10]))
            yield from self._across(
                site,
                f"enroll {share} more",
                lambda turn: jobs.enroll(inputs.people(share, self._sizes[1] + turn * share)),
            )

    def _life_of_list(self, count):
        """Each job's name, how much it grows with a list ten times as long, and its cost."""
        site, folder = self._calibrated_site(), self._inputs.people(count)
        with site.served():
            yield "enroll {:,} people", 10, site.cost(jobs.enroll(folder))
        if count == self._sizes[1] and not (usual := self._folder / "usual").exists():
            shutil.copytree(site.home, usual)
        yield "start and identify, {:,} listed", 10, site.cost(jobs.identify(self._probe))
        with site.served():
            listed = site.people()
            yield "identify, {:,} listed", 10, site.cost(jobs.identify(self._probe))
            yield "verify, {:,} listed", 1, site.cost(jobs.verify(self._still.stem, self._probe))
            yield "compare, {:,} listed", 1, site.cost(jobs.compare(self._still, self._probe))
            yield "rebuild {:,} people", 10, site.cost(jobs.rebuild())
            yield "export one of {:,}", 1, site.cost(jobs.export(listed[0], site.home))
            # The whole file is rewritten after an erasure.
            yield "erase one of {:,}", 10, site.cost(jobs.erase([listed.pop()]))
            if self._default:
                yield "list {:,} people", 10, site.cost(jobs.list_people(len(listed)))
                yield "print {:,} people", 10, site.cost(jobs.people_table(len(listed)))
                for name, gone in (("no change", 0), ("a tenth gone", len(listed) // 10)):
                    rows = (f"{each},{folder / each}.jpg\n" for each in listed[gone:])
                    (manifest := site.home / "list.csv").write_text("id,photo\n" + "".join(rows))
                    yield f"sync {{:,}}, {name}", 10, site.cost(jobs.sync(manifest, gone))
        yield "back up {:,} people", 10, site.cost(jobs.backup(site.home / "backup"))
        yield "restore {:,} people", 10, site.cost(jobs.restore(site.home / "backup"))
        shutil.rmtree(site.home)

    def _by_size(self, name, sizes, job):
        with self._usual_site().served() as site:
            site.cost(jobs.identify(self._probe))
            costs = [site.cost(job(size)) for size in sizes]
        return self._report(name, sizes, costs)

    def _across(self, site, name, job_of_turn):
        """Each interface's cost, and how far over the cheapest it is."""
        costs = {
            label: site.cost(job_of_turn(turn), interface)
            for turn, (label, interface) in enumerate(INTERFACES.items())
        }
        cheapest = min(cost.seconds for cost in costs.values())
        for label, cost in costs.items():
            yield cost.figure(f"{self._recognizer}, {label}: {name}")
            yield Figure("  against the cheapest", cost.seconds / cheapest, "times")

    def _report(self, name, sizes, costs, job_growth=10):
        for size, cost in zip(sizes, costs, strict=True):
            yield cost.figure(f"{self._recognizer}: {name.format(size)}")
        yield from growth(*costs[1:], job_growth)

    def _site(self, like=None):
        home = next(self._homes)
        if like:
            shutil.copytree(like, home)
        return Site(home, self._recognizer)

    def _calibrated_site(self):
        if not (home := self._folder / "calibrated").exists():
            with Site(home, self._recognizer).served() as site:
                site.cost(jobs.calibrate(self._inputs.passers_by(PASSERS_BY[1])))
        return self._site(home)

    def _usual_site(self):
        if not (home := self._folder / "usual").exists():
            with self._calibrated_site().served() as site:
                site.cost(jobs.enroll(self._inputs.people(self._sizes[1])))
            site.home.rename(home)
        return self._site(home)
