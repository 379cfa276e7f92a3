#include "analysis/sandboxed/hotspot/hotspot.h"

const struct runtime_reader hotspot_reader = {
	.language = LANGUAGE_JAVA,
	.name = "HotSpot",
};
