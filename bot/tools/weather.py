"""The weather, from Open-Meteo."""

from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from bot.chat.messages import Run, Style, lines
from bot.chat.wording import Phrase
from bot.gate import outbound
from bot.gate.context import Context
from bot.gate.fetching import Fetch, ask_first, keep
from bot.gate.tool import Group, Result, ToolError, tool
from bot.tools import cues
from bot.tools.tasks import Day
from integrations.web.errors import RateLimited, WebError

if TYPE_CHECKING:
    from integrations.web.weather import Forecast

MAX_DAYS = 16

WEATHER = Group("weather", "forecast", cues.WEATHER, in_groups=True)

_LOOK_UP = Phrase("Ask Open-Meteo about this place", "向 Open-Meteo 查询这个地点")
_LOOKED_UP = Phrase("Looked up the weather: {place}", "已查询天气：{place}")
_NO_WEATHER = Phrase("I could not get the weather: {why}.", "无法获取天气：{why}。")
_RATE_LIMITED = Phrase(
    "Open-Meteo's limit on requests is reached. Try again later.",
    "已达到 Open-Meteo 的请求上限，请稍后再试。",
)
_NO_PLACE = Phrase(
    "Open-Meteo knows no such place. Try the town's name alone, or its English name.",
    "Open-Meteo 查不到这个地点。请只用城市名，或改用拼音、英文名。",
)


class LookUpWeather(Fetch):
    repeatable = True
    place: str
    country: str
    days: int
    hours_of: date | None
    fahrenheit: bool

    async def fetch(self, ctx: Context) -> str:
        await keep(ctx, outbound.WEB, await self.report(ctx))
        return ctx.words(_LOOKED_UP, place=self.place)

    async def report(self, ctx: Context) -> str:
        web, person = ctx.tact.web, ctx.speaker
        try:
            places = await web.places(person.id, self.place, self.country, person.zone or "")
            if not places:
                raise ToolError(ctx.words(_NO_PLACE))
            forecast = await web.forecast(person.id, places[0], MAX_DAYS, self.fahrenheit)
        except RateLimited:
            raise ToolError(ctx.words(_RATE_LIMITED)) from None
        except WebError as error:
            raise ToolError(ctx.words(_NO_WEATHER, why=error)) from None
        rows = [f"{places[0]}; times in {forecast.timezone}", *self._rows(forecast)]
        if not places[0].population:
            rows.append("This is a very small place. For a city, call again with its English name.")
        if others := "; ".join(map(str, places[1:])):
            rows.append(f"Say which place this is. They may mean: {others}")
        return "\n".join([*rows, "Name the source: Open-Meteo.com"])

    def _rows(self, forecast: "Forecast") -> Iterator[str]:
        from integrations.web.weather import sky

        now, daily, hourly = forecast.current, forecast.daily, forecast.hourly
        unit = "°F" if self.fahrenheit else "°C"
        yield (
            f"Now, {now.time:%a %H:%M}: {sky(now.weather_code)}, {_n(now.temperature_2m)}{unit},"
            f" feels like {_n(now.apparent_temperature)}, humidity {_n(now.relative_humidity_2m)}%,"
            f" wind {_n(now.wind_speed_10m)} km/h"
        )
        for n, day in enumerate(daily.time):
            if n < self.days or day == self.hours_of:
                yield (
                    f"{day:%a %F}: {sky(daily.weather_code[n])}, {_n(daily.temperature_2m_min[n])}"
                    f" to {_n(daily.temperature_2m_max[n])}{unit}, precipitation"
                    f" {_n(daily.precipitation_probability_max[n])}%"
                    f" {_n(daily.precipitation_sum[n], 1)} mm,"
                    f" wind up to {_n(daily.wind_speed_10m_max[n])} km/h"
                )
        for n, hour in enumerate(hourly.time):
            if hour.date() == self.hours_of:
                yield (
                    f"{hour:%a %H:%M} {sky(hourly.weather_code[n])} {_n(hourly.temperature_2m[n])}°"
                    f" {_n(hourly.precipitation_probability[n])}%"
                )
        if self.hours_of and self.hours_of not in daily.time:
            yield f"There is no forecast for {self.hours_of}: it covers only {MAX_DAYS} days."


@tool(Phrase("Look up the weather", "查询天气"), WEATHER, seconds=60)
async def get_weather(
    ctx: Context,
    place: Annotated[str, Field(pattern=r"\w", max_length=100, description="Town or Town, Region")],
    country: Annotated[str, Field(pattern=r"^([A-Za-z]{2})?$", description="ISO code")] = "",
    days: Annotated[int, Field(ge=1, le=MAX_DAYS)] = 4,
    hours_of: Day = None,
    fahrenheit: bool = False,
) -> Result:
    """The weather now and for `days` from today; by the hour for the day `hours_of`."""
    place = " ".join(place.split())
    lookup = LookUpWeather(
        place=place, country=country, days=days, hours_of=hours_of, fahrenheit=fahrenheit
    )
    city_of_their_zone = (ctx.speaker.zone or "").rpartition("/")[2].replace("_", " ")
    if place != city_of_their_zone and not await outbound.may_leave(ctx, place, "get_weather"):
        shown = lines(Run(outbound.spelled_out(f"{place} {country}".strip()), Style.CODE))
        await ask_first(ctx, "get_weather", ctx.words(_LOOK_UP), shown, lookup)
    return Result(await lookup.report(ctx))  # numbers, and names that code has cut down


def _n(value: float | None, digits: int = 0) -> str:
    return "?" if value is None else f"{round(value, digits) + 0:g}"
