"""The statements of an invented town's consultation, for the built-in population."""

from typing import NamedTuple

TITLE = "The town centre in ten years (a synthetic consultation)"


class Statement(NamedTuple):
    """A statement, how well it is received, and how it leans on each axis of disagreement."""

    text: str
    appeal: float
    cars: float
    growth: float
    spending: float


STATEMENTS = (
    Statement("Fix the potholes before starting anything new.", 0.9, 0.4, -0.1, -0.3),
    Statement("Close the market square to cars on weekends.", 0.35, -0.9, 0.1, 0.1),
    Statement("Parking in the centre should be free for two hours.", -0.05, 0.9, 0.0, -0.1),
    Statement("Buses should run every fifteen minutes until late.", 0.8, -0.5, 0.1, 0.5),
    Statement("Allow flats of up to six storeys near the station.", 0.1, -0.3, 0.9, 0.0),
    Statement("Streets around schools should be limited to 30 km/h.", 1.1, -0.5, 0.0, 0.1),
    Statement("Build a multi-storey car park behind the town hall.", -0.4, 0.8, 0.3, 0.2),
    Statement("The high street needs protected cycle lanes.", 0.25, -1.0, 0.1, 0.2),
    Statement("Keep the library open on Sundays.", 0.8, -0.1, 0.0, 0.6),
    Statement("Widen the ring road to four lanes.", -0.3, 0.9, 0.3, 0.1),
    Statement("No new building should be taller than the clock tower.", 0.0, 0.2, -0.9, 0.0),
    Statement("Plant trees along every main street.", 1.2, -0.3, -0.1, 0.3),
    Statement("Freeze local taxes, even if some services shrink.", -0.3, 0.4, -0.1, -0.9),
    Statement("Turn the riverside car park into a public garden.", 0.2, -0.9, -0.2, 0.2),
    Statement("A third of new homes should be let at affordable rents.", 0.7, -0.3, 0.4, 0.5),
    Statement("Shops will close if customers cannot park outside them.", -0.15, 0.9, -0.1, -0.1),
    Statement("Convert empty offices into homes.", 1.0, -0.1, 0.5, 0.0),
    Statement("Charge drivers who enter the centre at rush hour.", -0.5, -0.8, 0.1, 0.3),
    Statement("The fields east of town should never be built on.", 0.4, 0.0, -0.8, 0.1),
    Statement("Reopen the outdoor pool, even at a yearly loss.", 0.2, 0.0, -0.1, 0.9),
    Statement("Pavements should be wide enough for two wheelchairs.", 0.9, -0.5, 0.0, 0.3),
    Statement("Remove the bus lane on the old bridge.", -0.35, 0.9, 0.0, -0.2),
    Statement("The town is growing too fast.", -0.1, 0.3, -0.9, -0.1),
    Statement("Light the footpaths through the park at night.", 1.0, -0.1, 0.1, 0.3),
    Statement("Let cafés put tables in parking bays in summer.", 0.4, -0.8, 0.3, -0.1),
    Statement("Sell the old town hall to pay off debt.", -0.9, 0.2, 0.4, -0.6),
    Statement("Buses should be free for everyone under eighteen.", 0.5, -0.4, 0.0, 0.7),
    Statement("Every new home should come with two parking spaces.", -0.25, 0.8, -0.3, 0.0),
    Statement("Let owners add a small home in their garden.", 0.3, 0.0, 0.7, -0.2),
    Statement("Deliveries to the high street should end by ten.", 0.2, -0.6, -0.2, 0.0),
    Statement("The town needs a youth centre more than a new road.", 0.45, -0.7, 0.0, 0.4),
    Statement("Protect the old mill from demolition, whatever it costs.", -0.1, 0.0, -0.7, 0.5),
    Statement("Side streets should stay open to through traffic.", -0.2, 0.9, 0.1, -0.1),
    Statement("Public toilets should be clean, free and open all day.", 1.3, 0.0, 0.0, 0.4),
    Statement("A large supermarket on the edge of town would help.", -0.4, 0.6, 0.5, -0.1),
    Statement("Residents should vote on part of each year's budget.", 0.7, 0.1, -0.2, 0.0),
)
