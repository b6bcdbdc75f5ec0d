#pragma once

#include "core/bytes.hpp"
#include "sim/frame.hpp"

namespace lpl {

/// Encodes a frame for the journal or a peer. Of a page it writes only the tile and the tick, and of a level
/// only the hash.
void write_frame(ByteWriter& out, const Frame& frame);
/// Replaces the frame. Each page that was not lost gets `placeholder` for its bundle, and a change of level
/// has no level yet.
void read_frame(ByteReader& in, Frame& frame, const std::shared_ptr<const EntityBundle>& placeholder);

} // namespace lpl
