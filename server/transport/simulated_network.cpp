#include "transport/simulated_network.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <cstring>

namespace lpl {
namespace {

constexpr unsigned first_dynamic_port = 49152;
constexpr unsigned dynamic_port_count = 16384;

Address wildcard(uint16_t family, uint16_t port) {
    return {.ip = {}, .port = port, .family = family};
}

Address loopback(uint16_t family) {
    Address address{.ip = {}, .port = 0, .family = family};
    if (family == LPL_FAMILY_IPV4) {
        address.ip[0] = 127;
        address.ip[3] = 1;
    } else {
        address.ip[15] = 1;
    }
    return address;
}

bool is_dual_stack(const Address& bound) {
    return bound == wildcard(LPL_FAMILY_IPV6, bound.port);
}

bool covers(const Address& bound, const Address& address) {
    return bound.port == address.port &&
           (bound == address || is_dual_stack(bound) || bound == wildcard(address.family, address.port));
}

} // namespace

bool SimulatedNetwork::AddressOrder::operator()(const Address& a, const Address& b) const {
    return std::memcmp(&a, &b, sizeof a) < 0;
}

SimulatedNetwork::SimulatedNetwork(const Clock& clock, uint64_t seed, NetworkLimits limits)
    : clock_(clock), random_(seed), limits_(limits) {}

SimulatedNetwork::~SimulatedNetwork() {
    LPL_CHECK(endpoints_.empty());
    // Every datagram has been given back exactly once.
    LPL_ASSERT(unused_.size() == storage_.size());
}

Result<std::unique_ptr<SimulatedEndpoint>> SimulatedNetwork::open(const Address& address) {
    std::unique_ptr<SimulatedEndpoint> endpoint(new SimulatedEndpoint(*this));
    if (auto bound = endpoint->rebind(address); !bound) {
        return std::unexpected(bound.error());
    }
    return endpoint;
}

void SimulatedNetwork::inject(const NetworkPacket& packet) {
    if (SimulatedEndpoint* receiver = route(packet.to)) {
        enqueue(packet, *receiver, 0);
    }
}

Result<Address> SimulatedNetwork::bind(Address address, SimulatedEndpoint& endpoint) {
    const bool any_port = address.port == 0;
    for (unsigned attempt = 0; attempt < (any_port ? dynamic_port_count : 1); ++attempt) {
        if (any_port) {
            address.port =
                static_cast<uint16_t>(first_dynamic_port + ports_handed_out_++ % dynamic_port_count);
        }
        const bool taken = std::ranges::any_of(endpoints_, [&](const auto& entry) {
            return covers(entry.first, address) || covers(address, entry.first);
        });
        if (!taken) {
            endpoints_.emplace(address, &endpoint);
            return address;
        }
    }
    return fail("cannot listen on {}: the address is in use", to_string(address));
}

SimulatedEndpoint* SimulatedNetwork::route(const Address& to) const {
    for (const Address& bound : {to, wildcard(to.family, to.port), wildcard(LPL_FAMILY_IPV6, to.port)}) {
        if (const auto found = endpoints_.find(bound); found != endpoints_.end()) {
            return found->second;
        }
    }
    return nullptr;
}

bool SimulatedNetwork::happens(double chance) {
    return static_cast<double>(random_.next() >> 11) * 0x1p-53 < chance;
}

void SimulatedNetwork::carry(const NetworkPacket& packet, const SimulatedEndpoint& sender) {
    if (tap_ && !tap_(packet)) {
        return;
    }
    SimulatedEndpoint* receiver = route(packet.to);
    if (receiver == nullptr) {
        return;
    }
    const NetworkConditions path = sender.conditions_.value_or(receiver->conditions_.value_or(conditions_));
    if (packet.bytes.size() > path.mtu_bytes || happens(path.loss)) {
        return;
    }
    for (int copies = happens(path.duplication) ? 2 : 1; copies > 0; --copies) {
        const uint64_t jitter_ns = random_.next() % (path.jitter_ns + 1);
        const uint64_t held_ns = happens(path.reordering) ? path.reorder_delay_ns : 0;
        enqueue(packet, *receiver, path.delay_ns + jitter_ns + held_ns);
    }
}

void SimulatedNetwork::enqueue(const NetworkPacket& packet, SimulatedEndpoint& receiver, uint64_t delay_ns) {
    if (packet.bytes.size() > max_datagram_bytes) {
        ++receiver.counters_.dropped_oversize;
        return;
    }
    if (receiver.arrivals_.size() >= limits_.datagrams_per_endpoint ||
        storage_.size() - unused_.size() >= limits_.datagrams_in_total) {
        ++receiver.counters_.dropped_receive_queue;
        return;
    }
    if (unused_.empty()) {
        unused_.push_back(&storage_.emplace_back());
    }
    Stored* stored = unused_.back();
    unused_.pop_back();
    stored->from = packet.from;
    stored->to = packet.to;
    stored->size = packet.bytes.size();
    std::ranges::copy(packet.bytes, stored->bytes.begin());
    receiver.arrivals_.push_back({clock_.now_ns() + delay_ns, next_sequence_++, stored});
    std::push_heap(receiver.arrivals_.begin(), receiver.arrivals_.end(), std::greater{});
}

SimulatedEndpoint::~SimulatedEndpoint() {
    release_lent();
    unbind();
}

size_t SimulatedEndpoint::receive_within(std::span<Datagram> out, size_t& budget) {
    release_lent();
    const uint64_t now_ns = network_.clock_.now_ns();
    while (lent_.size() < out.size() && budget != 0 && !arrivals_.empty() &&
           arrivals_.front().due_ns <= now_ns) {
        std::pop_heap(arrivals_.begin(), arrivals_.end(), std::greater{});
        SimulatedNetwork::Stored* stored = arrivals_.back().datagram;
        arrivals_.pop_back();
        out[lent_.size()] = {stored->from, std::span(stored->bytes).first(stored->size), stored->to};
        lent_.push_back(stored);
        --budget;
        ++counters_.received_datagrams;
        counters_.received_bytes += stored->size;
    }
    return lent_.size();
}

void SimulatedEndpoint::send(std::span<const Datagram> batch) {
    for (const Datagram& datagram : batch) {
        const bool reachable =
            datagram.peer.port != 0 && (datagram.peer.family == address_.family || is_dual_stack(address_));
        if (!reachable || datagram.bytes.size() > max_datagram_bytes) {
            ++counters_.dropped_send;
            continue;
        }
        ++counters_.sent_datagrams;
        counters_.sent_bytes += datagram.bytes.size();
        network_.carry({source_of(datagram), datagram.peer, datagram.bytes}, *this);
    }
}

Result<> SimulatedEndpoint::rebind(const Address& address) {
    const Result<Address> bound = network_.bind(address, *this);
    if (!bound) {
        return std::unexpected(bound.error());
    }
    unbind();
    address_ = *bound;
    return {};
}

Address SimulatedEndpoint::source_of(const Datagram& datagram) const {
    if (!lpl_address_is_wildcard(&address_)) {
        return address_;
    }
    Address source =
        datagram.local.family == LPL_FAMILY_NONE ? loopback(datagram.peer.family) : datagram.local;
    source.port = address_.port;
    return source;
}

void SimulatedEndpoint::release_lent() {
    network_.unused_.insert(network_.unused_.end(), lent_.begin(), lent_.end());
    lent_.clear();
}

void SimulatedEndpoint::unbind() {
    for (const Arrival& arrival : arrivals_) {
        network_.unused_.push_back(arrival.datagram);
    }
    arrivals_.clear();
    network_.endpoints_.erase(address_);
}

} // namespace lpl
