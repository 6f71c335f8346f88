// The whole public API.
#pragma once

#include "darkling/blas.hpp"
#include "darkling/catalogue.hpp"
#include "darkling/convert.hpp"
#include "darkling/counter.hpp"
#include "darkling/files.hpp"
#include "darkling/import.hpp"
#include "darkling/inspect.hpp"
#include "darkling/labelling.hpp"
#include "darkling/model.hpp"
#include "darkling/output.hpp"
#include "darkling/quantize.hpp"
#include "darkling/server.hpp"
#include "darkling/sources.hpp"
#include "darkling/tracker.hpp"
#include "darkling/train.hpp"
#include "darkling/video.hpp"
