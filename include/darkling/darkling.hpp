#pragma once

#include "darkling/blas.hpp"
#include "darkling/inspect.hpp"
#include "darkling/model.hpp"
#include "darkling/train.hpp"
