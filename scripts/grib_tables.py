"""Writes the tables in crates/hyperslab/src/format/grib/tables.

    python scripts/grib_tables.py WGRIB2_CHECKOUT G2C_CHECKOUT

WMO's tables and templates, and ECMWF's and NCEP's names, come from the definitions inside the
`eccodes` package. NOAA's abbreviations and further local tables come from github.com/NOAA-EMC/wgrib2.
Which of them NCEP's numbers in GRIB 1 stand for comes from github.com/NOAA-EMC/NCEPLIBS-g2c.
"""

import ctypes
import re
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import eccodes
import eccodeslib

TABLES = Path(__file__).parents[1] / "crates/hyperslab/src/format/grib/tables"
WMO, NCEP, ECMWF = 0, 7, 98
PARAMETER_KEYS = {
    1: ("table2Version", "indicatorOfParameter"),
    2: ("discipline", "parameterCategory", "parameterNumber"),
}
# A name that only puts a statistic before another is left to cell_methods.
STATISTICAL_NAME = re.compile(r"(avg|max|min|std|acc|mode|sev)_")
# What does not tell one quantity from another: bookkeeping, and what varies from run to run.
IGNORED_ENTRY = re.compile(
    r"background|[gG]eneratingProcessIdentifier|.*AfterDataCutoff|observationGen|totalNumberOf(?!Quantiles)"
    r"|numberOf(?!PointsUsed)|typeOfEnsembleForecast|ensembleForecastNumbers|forecastProbabilityNumber"
    r"|N[HL]$|.*(StandardDeviation|DistanceFromEnsembleMean|OfModelVersion|UsedInLocalTime|Period$)"
    r"|wallClock|uuid|partitionItems|.*SequenceParameter|.*OfWave(Directions|Frequencies)"
    r"|(indicatorOfUnitForT|t)imeIncrement"
)
INTEGRALS = ("J m-2", "N m-2 s")
# Kinds of surface that wgrib2 prints without their value.
NUMBERED_SURFACES = {114, 152, 221, 236}

MEMFS = ctypes.CDLL(str(next(Path(eccodeslib.__file__).parent.glob("lib*/libeccodes_memfs.*"))))
MEMFS.codes_memfs_open.restype = ctypes.c_void_p


def definition(path):
    """The text of one of ecCodes' definition files, without comments. An absent one is empty."""
    file = ctypes.c_void_p(MEMFS.codes_memfs_open(f"/MEMFS/definitions/{path}".encode()))
    if not file:
        return ""
    libc, buffer = ctypes.CDLL(None), ctypes.create_string_buffer(1 << 22)
    length = libc.fread(buffer, 1, len(buffer), file)
    libc.fclose(file)
    return re.sub(r"(?m)(^|\s)#.*", "", buffer.raw[:length].decode())


def concept(path):
    """Each value of a concept, by the conditions under which it holds."""
    values = {}
    for value, body in re.findall(r"(?m)^'(.*)'\s*=\s*\{([^}]*)\}", definition(path)):
        values.setdefault(frozenset(re.findall(r"(\w+)\s*=\s*([^;\s]+)", body)), value)
    return values


def udunits(units):
    units = re.sub(r"\*\*|\^", "", units.strip())
    units = (
        re.sub(r"/([A-Za-z]+)(\d?)", lambda m: f" {m[1]}-{m[2] or 1}", units) if "(" not in units else units
    )
    plain = {"(0 - 1)": "1", "(0-1)": "1", "proportion": "1", "fraction": "1", "numeric": "1", "gpm": "m"}
    plain |= dict.fromkeys(["dimensionless", "non-dim", "sigma value", '"sigma" value'], "1")
    plain |= dict.fromkeys(["degree true", "degrees", "deg"], "degree") | {"c": "degC"}
    plain |= dict.fromkeys(["~", "-", "??", "unknown", "various", "flag"], "") | {
        "m of water equivalent": "m"
    }
    return "" if "table" in units.lower() else plain.get(units.lower(), units)


def conditions(keys):
    """`SURFACE,VALUE,SURFACE,VALUE,STATISTIC`, of which any may be empty, or None if more is asked."""
    keys = {key: value for key, value in keys.items() if value != "missing()"}
    if "indicatorOfTypeOfLevel" in keys:
        kind = {"1": "1", "102": "101", "105": "103"}.get(keys.pop("indicatorOfTypeOfLevel"))
        level = keys.pop("level", "")
        return kind and f"{kind},{level if kind == '103' else ''}".rstrip(",")
    parts = []
    for which in ("First", "Second"):
        kind = keys.pop(f"typeOf{which}FixedSurface", "")
        value = keys.pop(f"scaledValueOf{which}FixedSurface", None)
        factor = int(keys.pop(f"scaleFactorOf{which}FixedSurface", 0)) + 2 * (kind == "100")
        parts += [kind, f"{Decimal(value).scaleb(-factor).normalize():f}" if value else ""]
    parts.append(keys.pop("typeOfStatisticalProcessing", ""))
    keys.pop("localTablesVersion", None)
    return None if keys or "[" in parts[-1] else ",".join(parts).rstrip(",")


def named_by_eccodes(edition, folder, variant=""):
    """The parameter's numbers, its conditions, and its name, long name, units and standard name."""
    columns = [concept(f"{folder}/{name}{variant}.def") for name in ("shortName", "name", "units")]
    variables, standard = (concept(f"{folder}/{name}.def") for name in ("cfVarName", "cfName"))
    for keys, short in columns[0].items():
        rest, long_name = dict(keys), columns[1].get(keys, "")
        numbers = tuple(int(rest.pop(key)) for key in PARAMETER_KEYS[edition])
        where = conditions(rest)
        is_placeholder = short == "~" or re.match("Experimental|Reserved|Dummy", long_name)
        if where is not None and not is_placeholder and not STATISTICAL_NAME.match(short):
            name = re.sub(r"^(\d+)([a-z]+)$", r"\2\1", variables.get(keys, short))
            units = udunits(columns[2].get(keys, ""))
            # ecCodes gives the standard name of a flux to its integral over time.
            yield (
                numbers,
                where,
                (name, long_name, units, "" if units in INTEGRALS else standard.get(keys, "")),
            )


def named_by_wgrib2(checkout):
    """The centre, the parameter's numbers, its abbreviation, its long name and its units."""
    for table in ("ncep/gribtable", "ndfd/NDFD_gribtable", "mrms/MRMS_gribtable"):
        text = (checkout / f"wgrib2/gribtables/{table}.dat").read_text()
        for numbers, *texts in re.findall(r'(?m)^\{([\d, ]+), *"(.*?)", *"(.*?)", *"(.*?)"', text):
            discipline, _, _, _, centre, _, category, number = map(int, numbers.split(","))
            if not re.match(r"var\d|var[a-z]?\d", texts[0]):
                yield centre, (discipline, category, number), *texts


def renumbered_by_ncep(g2c, checkout):
    """NCEP's local parameters of GRIB 1, and their numbers in GRIB 2 where the abbreviations agree."""
    known = {row[1:3] for row in named_by_wgrib2(checkout) if row[0] in (WMO, NCEP)}
    for numbers, abbreviation in re.findall(r'\{([\d, ]+), "(.*)"\}', (g2c / "src/g2cparams.c").read_text()):
        number, table, *second = map(int, numbers.split(","))
        is_local = 128 <= table < 255 or (table == 2 and number >= 128)
        if is_local and (tuple(second), abbreviation) in known:
            yield (table, number), ".".join(map(str, second))


def parameters(checkout, g2c):
    rows = {}

    def add(centre, numbers, where, texts):
        name = re.sub(r"\W", "_", texts[0])
        rows.setdefault((f"{centre}:{'.'.join(map(str, numbers))}", where), (name, *texts[1:]))

    for numbers, *row in named_by_eccodes(1, "grib1"):
        if numbers[0] == 3:  # Versions 1 to 3 of WMO's table agree.
            add(WMO, numbers, *row)
    for row in named_by_eccodes(1, "grib1/localConcepts/ecmf"):
        add(ECMWF, *row)
    for variant in ("", ".lte33", ".chemsplit", ".legacy"):
        for centre, folder in {WMO: "", ECMWF: "/localConcepts/ecmf", NCEP: "/localConcepts/kwbc"}.items():
            for numbers, *row in named_by_eccodes(2, f"grib2{folder}", variant):
                if numbers[0] != 192:  # ECMWF's discipline 192 repeats its tables of GRIB 1.
                    add(centre, numbers, *row)
    add(WMO, (0, 1, 8), "", ("tp", "Total precipitation", "kg m-2", "precipitation_amount"))
    for centre, numbers, abbreviation, long_name, units in named_by_wgrib2(checkout):
        name = abbreviation.lower() if abbreviation.isupper() else abbreviation
        add(centre, numbers, "", (name, long_name, udunits(units), ""))
    for numbers, second in renumbered_by_ncep(g2c, checkout):
        add(NCEP, numbers, "", rows.get((f"{NCEP}:{second}", "")) or rows[f"{WMO}:{second}", ""])
    for (key, where), (*texts, standard) in sorted(rows.items()):
        # At a stated height, a quantity is still what it is anywhere in the air.
        inherited = rows.get((key, ""), [""])[-1] if where.startswith("103,") else ""
        yield key, where, *texts, standard or inherited


def abbreviations(checkout):
    meanings = defaultdict(set)
    for centre, numbers, abbreviation, *_ in named_by_wgrib2(checkout):
        if centre in (WMO, NCEP):
            meanings[abbreviation].add(numbers)
    for abbreviation, numbers in sorted(meanings.items()):
        yield abbreviation, " ".join(".".join(map(str, one)) for one in sorted(numbers))


def surfaces(checkout):
    source = (checkout / "wgrib2/Level.c").read_text()
    printed = re.findall(r'/\* *(\d+) \*/ *"(.*)"', source.partition("kma_level_table")[0])
    phrases = {int(kind): text for kind, text in printed if "%" not in text and "eserved" not in text}
    latest = eccodes.codes_get(eccodes.codes_grib_new_from_samples("GRIB2"), "tablesVersionLatest")
    rows = re.findall(
        r"(?m)^(\d+) \S+ (.*?)(?: \(([^()]*)\))?\s*$", definition(f"grib2/tables/{latest}/4.5.table")
    )
    described = {int(kind): (title, udunits(units)) for kind, title, units in rows if "Reserved" not in title}
    names = {100: "isobaricInhPa", 150: "generalVertical"}
    for path in ("grib2/typeOfLevelConcept.def", "grib2/localConcepts/kwbc/typeOfLevelConcept.def"):
        for keys, name in concept(path).items():
            keys = {key: value for key, value in keys if value != "missing()"}
            kind = keys.pop("typeOfFirstFixedSurface", None)
            if kind and keys in ({}, {"typeOfSecondFixedSurface": "255"}):
                names.setdefault(int(kind), name)
    for kind in sorted({*described, *names, *phrases} - {255}, key=str):
        title, units = described.get(kind, (phrases.get(kind, "").capitalize(), ""))
        phrase = "" if units or kind in NUMBERED_SURFACES else phrases.get(kind, "")
        yield str(kind), names.get(kind, ""), title, "hPa" if kind == 100 else units, phrase


def entries(path, blocks):
    """The entries of a template as `NAME:OCTETS`, with `COUNT[ ... ]` around those that repeat."""
    found, open_braces = [], []
    for line in re.sub(r"\s*\n\s*\{", " {", definition(path)).splitlines():
        entry = re.match(r"\s*(?:unsigned|signed|codetable|byte)\[(\d+)\]\s*(\w+)(?:\[(\w+)\])?", line)
        repeat = re.search(r"list *\((\w+)", line)
        if included := re.match(r'\s*include "(.*)"', line):
            name = re.sub(r".*template\.4\.|\.def", "", included[1])
            if inner := entries(included[1], blocks):
                blocks[name] = inner
                found.append(name)
        elif entry and "else" not in open_braces:
            name = entry[2].replace("NB", "numberOfContributingSpectralBands")
            if "localtime" in path and not IGNORED_ENTRY.match(name) and "localTime" not in name:
                name = "" if open_braces else f"{name}InLocalTime"
            # An ignored entry keeps its name only if it is a count, which a list may need.
            if IGNORED_ENTRY.match(name) and not name.startswith("numberOf"):
                name = ""
            found += [f"{entry[3]}[", f":{entry[1]}", "]"] if entry[3] else [f"{name}:{entry[1]}"]
        elif repeat:
            found.append(f"{repeat[1]}[")
        for brace in re.findall("[{}]", line):
            if brace == "{":
                open_braces.append("list" if repeat else "else" if "else" in line else "other")
            elif open_braces.pop() == "list":
                found.append("]")
    return found


def templates():
    blocks = {}
    for number in range(1200):
        if found := entries(f"grib2/templates/template.4.{number}.def", blocks):
            blocks[str(number)] = found
    # WMO gave template 44 a forecast time of two octets by mistake, and many files have four.
    blocks["44_wide"] = [name.removesuffix("_44") for name in blocks["44"]]
    return sorted((name, " ".join(found)) for name, found in blocks.items())


def main(checkout, g2c):
    tables = {
        "parameters": parameters(checkout, g2c),
        "abbreviations": abbreviations(checkout),
        "surfaces": surfaces(checkout),
        "templates": templates(),
    }
    for name, rows in tables.items():
        lines = ("\t".join(row).rstrip("\t") + "\n" for row in rows)
        (TABLES / f"{name}.tsv").write_text("".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
