/* All that is particular to the processor. A port adds a folder beside x86_64/. */
#pragma once

#include "os/x86_64/cpu.h"
#include "os/x86_64/detour.h"
