#pragma once

#include "core/error.hpp"
#include "core/host/clock.hpp"
#include "core/maths/random.hpp"
#include "core/net/transport.hpp"

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace lpl {

/// What a datagram meets on its way, in one direction. The default is a perfect, instant network.
struct NetworkConditions {
    uint64_t delay_ns = 0;
    /// Each datagram takes up to this much longer, so those sent closer together than this may swap.
    uint64_t jitter_ns = 0;
    double loss = 0;        ///< The chance, from 0 to 1, that a datagram vanishes.
    double duplication = 0; ///< The chance that it arrives twice, each copy with its own delay.
    double reordering = 0;  ///< The chance that it is held back by reorder_delay_ns.
    uint64_t reorder_delay_ns = 50 * ns_per_ms;
    /// A longer payload vanishes without a trace, as on a path that filters ICMP.
    size_t mtu_bytes = 1452;
};

struct NetworkLimits {
    size_t datagrams_per_endpoint = 8192; ///< On their way to one endpoint, or unread there.
    size_t datagrams_in_total = 65536;
};

struct NetworkPacket {
    Address from;
    Address to;
    std::span<const uint8_t> bytes;
};

class SimulatedEndpoint;

/// Datagrams in memory and in virtual time. The same seed and the same calls give the same deliveries.
/// Its storage grows to the most that was ever under way, and is then reused. It must outlive its
/// endpoints, and one thread uses them all.
class SimulatedNetwork {
public:
    /// Sees each datagram as it is sent, before any fault, and returns false to swallow it. It may call
    /// inject().
    using Tap = std::function<bool(const NetworkPacket&)>;

    SimulatedNetwork(const Clock& clock, uint64_t seed, NetworkLimits limits = {});
    SimulatedNetwork(const SimulatedNetwork&) = delete;
    SimulatedNetwork& operator=(const SimulatedNetwork&) = delete;
    ~SimulatedNetwork();

    /// Binds as a socket would: port 0 picks a free one, 0.0.0.0 takes every IPv4 address and [::] every
    /// address. Fails when the address is taken.
    [[nodiscard]] Result<std::unique_ptr<SimulatedEndpoint>> open(const Address& address);

    /// Applies to what is sent from now on.
    void set_conditions(const NetworkConditions& conditions) { conditions_ = conditions; }
    void set_tap(Tap tap) { tap_ = std::move(tap); }

    /// Delivers at once, from any address, past the tap and the faults.
    void inject(const NetworkPacket& packet);

private:
    friend class SimulatedEndpoint;

    struct Stored {
        Address from;
        Address to;
        size_t size;
        std::array<uint8_t, max_datagram_bytes> bytes;
    };
    struct AddressOrder {
        bool operator()(const Address& a, const Address& b) const;
    };

    [[nodiscard]] Result<Address> bind(Address address, SimulatedEndpoint& endpoint);
    [[nodiscard]] SimulatedEndpoint* route(const Address& to) const;
    [[nodiscard]] bool happens(double chance);
    void carry(const NetworkPacket& packet, const SimulatedEndpoint& sender);
    void enqueue(const NetworkPacket& packet, SimulatedEndpoint& receiver, uint64_t delay_ns);

    const Clock& clock_;
    Random random_;
    NetworkLimits limits_;
    NetworkConditions conditions_;
    Tap tap_;
    std::map<Address, SimulatedEndpoint*, AddressOrder> endpoints_;
    std::deque<Stored> storage_; // A deque, because received bytes must stay put while it grows.
    std::vector<Stored*> unused_;
    uint64_t next_sequence_ = 0;
    uint16_t ports_handed_out_ = 0;
};

/// One bound address on a SimulatedNetwork, which takes the place of a socket.
class SimulatedEndpoint final : public Transport {
public:
    SimulatedEndpoint(const SimulatedEndpoint&) = delete;
    SimulatedEndpoint& operator=(const SimulatedEndpoint&) = delete;
    ~SimulatedEndpoint() override;

    [[nodiscard]] std::string_view name() const override { return "simulated"; }
    [[nodiscard]] Address local_address() const override { return address_; }
    [[nodiscard]] size_t receive_within(std::span<Datagram> out, size_t& budget) override;
    void send(std::span<const Datagram> batch) override;
    [[nodiscard]] TransportCounters counters() const override { return counters_; }

    /// Gives this endpoint a link of its own, in both directions, in place of the network's conditions.
    /// Where both ends have one, the sender's applies.
    void set_conditions(const std::optional<NetworkConditions>& conditions) { conditions_ = conditions; }

    /// Moves to another address, as when a NAT forgets its mapping. What was under way to it is lost.
    [[nodiscard]] Result<> rebind(const Address& address);

private:
    friend class SimulatedNetwork;

    struct Arrival {
        uint64_t due_ns;
        uint64_t sequence;
        SimulatedNetwork::Stored* datagram;

        bool operator>(const Arrival& other) const {
            return due_ns != other.due_ns ? due_ns > other.due_ns : sequence > other.sequence;
        }
    };

    explicit SimulatedEndpoint(SimulatedNetwork& network) : network_(network) {}

    [[nodiscard]] Address source_of(const Datagram& datagram) const;
    void release_lent();
    void unbind();

    SimulatedNetwork& network_;
    Address address_{};
    std::optional<NetworkConditions> conditions_;
    TransportCounters counters_;
    std::vector<Arrival> arrivals_; // A heap with the earliest in front.
    std::vector<SimulatedNetwork::Stored*> lent_;
};

} // namespace lpl
