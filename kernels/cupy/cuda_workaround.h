// What CuPy gives NVRTC in place of the standard header.
#pragma once
#include <type_traits>
