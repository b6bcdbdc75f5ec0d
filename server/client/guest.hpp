#pragma once

#include "client/level_copier.hpp"

namespace lpl {

class Adapters;

/// One frame of `join`: hands the adapters what a client has, and the client what they supply. Call it after
/// each update of the client, also the one that ends the connection. The client must outlive the adapters.
void serve_adapters(lpl_client* client, Adapters& adapters, LevelCopier& level);

} // namespace lpl
