// The screen as a library of its own, for a log that Python holds.
#include "screen.hpp"

extern "C" constexpr auto is_sound = screen::isSound;
