"""Sets what was said against the calendar: the one time that it means, or the few that it may."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import product

from dateutil.relativedelta import relativedelta

from bot.tasks.phrases.meaning import (
    CONFLICT,
    DAY,
    HOUR,
    NO_DAY,
    NO_HOUR,
    NO_SUCH_TIME,
    NO_TIME,
    PAST,
    UNCLEAR,
    Incomplete,
    Part,
    Said,
    Unreadable,
)
from bot.tasks.recurrence import DAY_CODES, NEVER, BadRule, Repeat, to_instant, to_wall

MOST_OPTIONS = 3
WEEK = 7 * DAY


@dataclass(frozen=True)
class When:
    wall: datetime | None = None  # naive local time of the first occurrence
    delay: timedelta | None = None  # instead of `wall`; needs no zone
    rule: str = ""  # an RRULE that goes with `wall`


class ZoneNeeded(Exception):
    """The time is on the person's wall clock, and their zone is not known."""


@dataclass(frozen=True)
class _Now:
    instant: datetime
    zone: str
    wall: datetime
    today: date

    def precedes(self, wall: datetime) -> bool:
        return to_instant(wall, self.zone) > self.instant


def resolve(said: Said, instant: datetime, zone: str | None) -> list[When]:
    """Every future reading, the likeliest first."""
    if said.starting and not (said.freq or said.repeat_days):
        raise Unreadable(UNCLEAR)
    plain = replace(said, hint=None)
    if plain == Said():
        raise Incomplete(NO_TIME)
    if said.delay is not None and plain == Said(delay=said.delay):
        if not said.delay:
            raise Unreadable(PAST)
        return [When(delay=said.delay)]
    if zone is None:
        raise ZoneNeeded
    wall = to_wall(instant, zone).replace(microsecond=0)
    now = _Now(instant, zone, wall, wall.date())
    if said.delay is not None:
        later = wall + relativedelta(months=said.delay_months or 0) + said.delay
        if plain == Said(delay=said.delay, delay_months=said.delay_months):
            return [When(later)]
        if said.delay % DAY or said.days_ahead is not None:
            raise Unreadable(CONFLICT)
        said = replace(said, days_ahead=(later.date() - now.today).days)
    if said.freq or said.repeat_days:
        return list(dict.fromkeys(_repeats(said, now)))
    return [When(wall) for wall in dict.fromkeys(_once(said, now))]


def _once(said: Said, now: _Now) -> list[datetime]:
    if not (days := _days(said, now.today)):
        return _soonest(said, now)
    by_day = [[wall for wall in _on(day, said, now) if now.precedes(wall)] for day in days]
    if not any(by_day):
        raise Unreadable(PAST) if said.clock or max(days) < now.today else Incomplete(NO_HOUR)
    if sum(map(len, by_day)) > MOST_OPTIONS:  # the day matters more: ask that, at the likelier hour
        return [walls[0] for walls in by_day if walls]
    return [wall for walls in by_day for wall in walls]


def _soonest(said: Said, now: _Now) -> list[datetime]:
    """With no day named: today if there is still time, otherwise tomorrow."""
    if not said.clock:
        today = [wall for wall in _on(now.today, said, now) if now.precedes(wall)]
        return today or _on(now.today + DAY, said, now)
    walls = [_at(now.today, at % DAY) for at in _times(said)]
    ahead = [wall for wall in walls if now.precedes(wall)]
    if len(ahead) == 1 and _fits_hint(said, ahead[0] - _at(now.today)):
        return ahead
    return [wall if wall in ahead else wall + DAY for wall in walls]


def _on(day: date, said: Said, now: _Now) -> list[datetime]:
    if day != now.today:
        return [_at(day, at) for at in _times_ahead(said)]
    walls = [_at(day, at) for at in _times(said)]
    if said.clock:  # just after midnight, "tonight at 2" may be the night that is under way
        return walls + [wall - DAY for wall in walls if wall.date() > day]
    if sum(map(now.precedes, walls)) >= min(2, len(walls)):
        return walls
    # An hour that the person did not name is never the only one on offer.
    hours = range(now.wall.hour + 1, min((said.part or Part.ANY).end, 25))
    usual = [wall for wall in walls if now.precedes(wall)]
    walls = list(dict.fromkeys([*usual, *(_at(day, hour * HOUR) for hour in hours)]))
    return walls[:MOST_OPTIONS] if len(walls) > 1 else []


def _times(said: Said) -> list[timedelta]:
    """The times since midnight that the words allow."""
    if not said.clock:
        return [hour * HOUR for hour in (said.part or Part.ANY).usual]
    if not said.part:
        return sorted(said.clock.times, reverse=True)
    shifts = (0, 24) if said.clock.settled else (0, 12, 24)
    times = {at + shift * HOUR for at in said.clock.times for shift in shifts}
    if not (fitting := sorted(filter(said.part.holds, times))):
        raise Unreadable(CONFLICT)
    return fitting


def _times_ahead(said: Said) -> list[timedelta]:
    """The same, on a day other than today, where 7 to 11 is the morning and 12 is noon."""
    times = _times(said)
    if said.clock and not said.clock.settled and not said.part:
        usual = [at for at in times if 7 * HOUR <= at < 13 * HOUR and _fits_hint(said, at)]
        return usual or times
    # "Friday night at 2" is said both for Friday's small hours and for Saturday's.
    return times + [at - DAY for at in times if at >= DAY + HOUR]


def _fits_hint(said: Said, at: timedelta) -> bool:
    return said.hint is None or said.hint.holds(at)


def _at(day: date, since_midnight: timedelta = 0 * HOUR) -> datetime:
    return datetime.combine(day, time()) + since_midnight


def _days(said: Said, today: date) -> list[date]:
    """The days that the words allow; none if they name no day."""
    in_month = said.months_ahead is not None or said.years_ahead is not None
    in_week = said.weeks_ahead is not None or said.which
    if said.rank or (in_month and not said.dates) or (in_week and not said.weekdays):
        raise Unreadable(UNCLEAR)
    readings = []
    if said.days_ahead is not None:
        readings.append({today + said.days_ahead * DAY})
    if said.dates:
        dates = {_date(said, month, day, today) for month, day in said.dates}
        if not (real := {found for found in dates if found}):
            raise Unreadable(NO_SUCH_TIME)
        readings.append(real)
    if said.weekdays:
        if len(said.weekdays) > 1:
            raise Unreadable(CONFLICT)
        if readings and not in_week:
            readings.append({day for day in readings[0] if day.weekday() in said.weekdays})
        else:
            readings.append(_weekday(said, said.weekdays[0], today))
    if readings and not set.intersection(*readings):
        raise Unreadable(CONFLICT)
    return sorted(set.intersection(*readings)) if readings else []


def _date(said: Said, month: int | None, day: int, today: date) -> date | None:
    year = said.year if said.years_ahead is None else today.year + said.years_ahead
    if year is not None and not (month and 1900 < year < 2200):
        return None
    ahead = range(12 * 8 + 1) if said.months_ahead is None else [said.months_ahead]
    months = [divmod(today.year * 12 + today.month - 1 + n, 12) for n in ahead]
    for y, m in [(year, month - 1)] if year and month else months:
        if month in (None, m + 1) and 0 <= m < 12:
            found = date(y, m + 1, 1) + relativedelta(day=day if day > 0 else 31)
            pinned = year or said.months_ahead is not None
            if day in (-1, found.day) and (pinned or found >= today):
                return found
    return None


def _weekday(said: Said, weekday: int, today: date) -> set[date]:
    this_week = today + (weekday - today.weekday()) * DAY
    if said.weeks_ahead is not None:
        return {this_week + said.weeks_ahead * WEEK}
    coming = this_week if this_week > today else this_week + WEEK
    next_week = {this_week + WEEK}
    if today.weekday() == 6 != weekday:  # for some, the week began today
        next_week.add(this_week + 2 * WEEK)
    if said.which == "this":
        return {today if this_week == today else coming}
    if said.which:
        return next_week | ({coming} if said.which == "next" else set())
    return {coming, today} if this_week == today else {coming}


def _repeats(said: Said, now: _Now) -> list[When]:
    freq, weekdays = said.freq or "WEEKLY", said.repeat_days or ()
    rest = replace(said, rank=None)  # what is left of it names the day on which the repeat begins
    dates: tuple[tuple[int | None, int], ...] = ()
    if not said.starting:
        several = len(said.weekdays or ()) > 1
        if said.weekdays and not weekdays and (freq == "WEEKLY" or said.rank or several):
            weekdays, rest = said.weekdays, replace(rest, weekdays=None)
        if said.dates and freq in ("MONTHLY", "YEARLY") and not said.year:
            dates, rest = said.dates, replace(rest, dates=None)
    if not all(day for _, day in dates):
        raise Unreadable(NO_SUCH_TIME)
    begin = _days(rest, now.today)
    if (
        (begin and not said.starting)  # "every hour tomorrow" also has an end
        or (freq == "MONTHLY" and bool(weekdays)) != bool(said.rank)
        or (freq == "YEARLY" and weekdays)
        or any((freq == "YEARLY") != bool(month) for month, _ in dates)
    ):
        raise Unreadable(UNCLEAR)

    if freq in ("SECONDLY", "MINUTELY", "HOURLY"):
        return _within_days(rest, freq, weekdays, now)
    if freq != "DAILY" and not (begin or weekdays or dates):
        raise Unreadable(NO_DAY)

    options = []
    for day, (month, day_of_month), at in product(
        begin or [now.today], dates or [(None, 0)], _times_ahead(said)
    ):
        start = _at(day, at if begin else at % DAY)
        if at >= DAY and (dates or said.rank):
            raise Unreadable(UNCLEAR)
        if begin and not now.precedes(start) and (said.interval or freq != "DAILY"):
            raise Unreadable(PAST)
        shifted = tuple(sorted((weekday + at.days) % 7 for weekday in weekdays))
        picks = shifted, said.rank, month, day_of_month
        # The interval counts from the first occurrence. Its hour stays even if clocks skip it.
        first = _first(_rule(freq, None, *picks), start, now)
        start, rule = datetime.combine(first, start.time()), _rule(freq, said.interval, *picks)
        _first(rule, start, now)
        options.append(When(start, rule=rule))
    return options


def _within_days(said: Said, freq: str, weekdays: tuple[int, ...], now: _Now) -> list[When]:
    if (said.clock or said.part) and not said.starting:
        raise Unreadable(UNCLEAR)
    step = (HOUR if freq == "HOURLY" else HOUR / 60) * (said.interval or 1)
    starts = _once(said, now) if said.starting else [now.wall.replace(second=0) + step]
    rule = _rule(freq, said.interval, weekdays)
    return [When(_first(rule, start, now), rule=rule) for start in starts]


def _rule(
    freq: str,
    interval: int | None,
    weekdays: tuple[int, ...],
    rank: int | None = None,
    month: int | None = None,
    day: int = 0,
) -> str:
    days = ",".join(f"{rank or ''}{DAY_CODES[weekday]}" for weekday in weekdays)
    parts = {"FREQ": freq, "INTERVAL": interval, "BYDAY": days, "BYMONTH": month, "BYMONTHDAY": day}
    return ";".join(f"{name}={value}" for name, value in parts.items() if value)


def _first(rule: str, start: datetime, now: _Now) -> datetime:
    try:
        first = Repeat.parse(rule, start, now.zone).after(now.instant)
    except BadRule as bad:
        raise Unreadable(NO_SUCH_TIME if "BYMONTH" in rule else bad.why) from None
    if first is None:
        raise Unreadable(NEVER)
    return to_wall(first, now.zone)
