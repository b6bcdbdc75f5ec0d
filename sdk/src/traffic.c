#include "traffic.h"

#include "prediction/neighbours.h"
#include "prediction/predictor.h"
#include "snapshots.h"

#include <assert.h>
#include <math.h>
#include <sodium.h>
#include <string.h>

enum {
    /* How long an acknowledgement may wait for an input to ride with. */
    ACK_DELAY_MS = 25,
    /* For messages alone. With inputs and acknowledgements that stays within the server's limit. */
    MESSAGE_PACKETS_PER_SECOND = 300,
    /* After a longer gap between updates, what is read has been waiting, and says nothing about the network.
     */
    STALL_MS = 500
};

static const double message_burst_seconds = 0.25;

_Static_assert(LPL_ACK_SECTION_MAX_BYTES + LPL_PATH_SECTION_BYTES + LPL_CAMERA_SECTION_BYTES +
                       LPL_PREDICTED_SECTION_MAX_BYTES + LPL_WANTS_SECTION_MAX_BYTES +
                       LPL_INPUT_SECTION_MAX_BYTES <
                   LPL_WIRE_MAX_PAYLOAD_BYTES,
               "all but messages fits one packet");

bool lpl_traffic_transmit(lpl_client* client, const uint8_t* packet, size_t packet_bytes) {
    const lpl_address* server = &client->connection.server;
    lpl_endpoint to = {.port = server->port,
                       .family = server->family == LPL_FAMILY_IPV6 ? LPL_ENDPOINT_IPV6 : LPL_ENDPOINT_IPV4};
    memcpy(to.ip, server->ip, sizeof to.ip);
    client->connection.last_sent_ns = client->now_ns;
    client->connection.send_now = false;
    client->stats.sent_datagrams += 1;
    client->stats.sent_bytes += packet_bytes;
    return client->def.send(client->def.user, &to, packet, packet_bytes);
}

static void seal_and_transmit(lpl_client* client, uint8_t* packet, size_t payload_bytes) {
    assert(client->phase >= LPL_PHASE_CONFIRMING && payload_bytes <= LPL_WIRE_MAX_PAYLOAD_BYTES);
    lpl_connection* link = &client->connection;
    const size_t packet_bytes =
        lpl_packet_seal(packet, payload_bytes, link->id, ++link->sent_sequence, link->keys.client_to_server);
    lpl_meter_sent(&link->meter, link->sent_sequence, client->now_ns);
    /* A route that vanishes in mid-game may come back before the timeout. */
    (void)lpl_traffic_transmit(client, packet, packet_bytes);
}

void lpl_traffic_send_close(lpl_client* client, lpl_reason reason) {
    for (int copy = 0; copy < LPL_CLOSE_COPIES && client->phase >= LPL_PHASE_CONFIRMING; ++copy) {
        uint8_t packet[LPL_WIRE_HEADER_BYTES + LPL_CLOSE_SECTION_BYTES + LPL_WIRE_TAG_BYTES];
        seal_and_transmit(client, packet, lpl_close_write(packet + LPL_WIRE_HEADER_BYTES, (uint16_t)reason));
    }
}

/* What every packet holds, since the server keeps only the newest of each. */
static size_t write_standing_sections(lpl_client* client, uint8_t* payload) {
    const lpl_connection* link = &client->connection;
    const lpl_ack ack = {link->received, client->now_ns - link->newest_received_ns};
    size_t bytes = lpl_ack_write(payload, &ack);
    if (link->path_response_due) {
        bytes += lpl_path_write(payload + bytes, LPL_SECTION_PATH_RESPONSE, link->path_secret);
    }
    if (client->replicas.spectator) {
        bytes += lpl_camera_write(payload + bytes, client->camera_q16);
    }
    if (client->predictor.mark_count != 0) {
        lpl_predicted_handles predicted;
        lpl_predictor_handles(client, &predicted);
        bytes += lpl_predicted_write(payload + bytes, &predicted);
    }
    return bytes + lpl_downloads_write(&client->downloads, &client->tiles, payload + bytes);
}

/* False if it had nothing to send. */
static bool send_packet(lpl_client* client, bool due) {
    lpl_connection* link = &client->connection;
    uint8_t packet[LPL_WIRE_MAX_BYTES];
    uint8_t* payload = packet + LPL_WIRE_HEADER_BYTES;
    size_t bytes = write_standing_sections(client, payload);
    if (due && lpl_inputs_unconfirmed(&client->inputs)) {
        bytes += lpl_inputs_write(&client->inputs, payload + bytes);
        client->inputs.sent_tick = client->inputs.newest_tick - client->inputs.held_back;
    }
    const bool ack_due = client->channel.ack_due;
    const size_t message_bytes = lpl_channel_write(
        &client->channel, payload + bytes, LPL_WIRE_MAX_PAYLOAD_BYTES - bytes,
        link->message_credit_bytes <= 0, client->now_ns, lpl_meter_timeout_ns(&link->meter));
    if (!due && message_bytes == (ack_due ? LPL_FRAGMENT_ACK_SECTION_BYTES : 0)) {
        /* An acknowledgement alone is not worth a packet before it is due. */
        client->channel.ack_due = ack_due;
        return false;
    }
    link->message_credit_bytes -=
        fmax((double)message_bytes,
             due ? 0 : (double)client->def.message_bytes_per_second / MESSAGE_PACKETS_PER_SECOND);
    link->acknowledged_sequence = link->received.newest;
    link->ack_due = link->path_response_due = false;
    seal_and_transmit(client, packet, bytes + message_bytes);
    return true;
}

/* Paired inputs leave every two ticks, and an acknowledgement waits a little longer than that to ride along.
 */
static uint64_t ack_delay_ms(const lpl_client* client) {
    const uint64_t paired_ms = client->inputs.paired ? 2500 / client->stats.tick_rate : 0;
    return paired_ms < ACK_DELAY_MS ? ACK_DELAY_MS : paired_ms > LPL_RESEND_MS ? LPL_RESEND_MS : paired_ms;
}

void lpl_traffic_send(lpl_client* client, bool urgent) {
    const lpl_connection* link = &client->connection;
    const bool waiting = link->ack_due || client->channel.ack_due || lpl_inputs_unconfirmed(&client->inputs);
    if ((urgent && !lpl_inputs_await_pair(&client->inputs)) || link->send_now ||
        lpl_has_passed(client, link->last_sent_ns, waiting ? ack_delay_ms(client) : LPL_RESEND_MS)) {
        (void)send_packet(client, true);
    }
    for (bool sent = true; sent;) {
        sent = link->message_credit_bytes > 0 &&
               (client->channel.outgoing.size != 0 || client->channel.unreliable_out.size != 0) &&
               send_packet(client, false);
    }
}

/* The welcome is the stream's first message, so it needs no help from the game to be read. */
static lpl_reason read_welcome(lpl_client* client) {
    lpl_channel_message message;
    const lpl_channel_result peeked = lpl_channel_peek(&client->channel, true, &message);
    if (peeked != LPL_CHANNEL_OK || message.kind != LPL_KIND_WELCOME) {
        return peeked == LPL_CHANNEL_MALFORMED ? LPL_REASON_PROTOCOL_ERROR : LPL_REASON_NONE;
    }
    const lpl_reason reason =
        lpl_replicas_welcome(&client->replicas, message.bytes, message.size, client->stats.tick_rate);
    lpl_channel_pop(&client->channel, &message);
    /* Room for one snapshot to be lost. The server sends none until it knows that we have this. */
    client->clock.buffer_ticks = 2.0 * client->replicas.interval_ticks;
    client->connection.send_now = true;
    return reason;
}

static bool read_control(lpl_client* client, const lpl_section* section, bool is_newest) {
    lpl_connection* link = &client->connection;
    if (section->type == LPL_SECTION_ACK) {
        lpl_ack ack;
        if (!lpl_ack_read(section, link->sent_sequence, &ack)) {
            return false;
        }
        (void)lpl_meter_acknowledged(&link->meter, &ack, client->now_ns);
    } else if (section->type == LPL_SECTION_TIMING) {
        lpl_timing timing;
        if (!lpl_timing_read(section, &timing)) {
            return false;
        }
        if (is_newest) {
            link->server_tick = timing.tick;
            link->heard = true;
            client->inputs.paired = timing.pair_inputs;
        }
        lpl_inputs_take_report(&client->inputs, &timing, &client->clock);
    } else if (section->type == LPL_SECTION_AWAIT) {
        lpl_barrier barrier = {client->channel.popped_bytes + client->channel.incoming.size, 0,
                               client->now_ns};
        if (!lpl_await_read(section, &barrier.tick)) {
            return false;
        }
        lpl_gate_add(&client->gate, &barrier);
    } else if (section->type == LPL_SECTION_PATH_CHALLENGE) {
        link->path_response_due = link->send_now = true;
        return lpl_path_read(section, &link->path_secret);
    }
    return true;
}

/* The messages, the inputs, the clocks and the replicas all go on. Only the packets are counted anew. */
static bool follow_redirect(lpl_client* client, const lpl_section* section) {
    lpl_connection* link = &client->connection;
    lpl_redirect redirect;
    if (!lpl_redirect_read(section, &redirect)) {
        return false;
    }
    link->server = redirect.server;
    link->id = redirect.connection_id;
    link->keys = redirect.keys;
    sodium_memzero(&redirect, sizeof redirect);
    link->earlier_packets += link->received.newest;
    link->sent_sequence = link->acknowledged_sequence = 0;
    link->received = (lpl_window){0};
    link->received_loss = (lpl_loss){.recent = link->received_loss.recent};
    link->meter = (lpl_meter){.loss = {.recent = link->meter.loss.recent},
                              .has_round_trip = link->meter.has_round_trip,
                              .round_trip_us = link->meter.round_trip_us,
                              .deviation_us = link->meter.deviation_us};
    link->path_response_due = false;
    link->send_now = link->ack_due = true;
    lpl_data_restart_lanes(&client->data, &client->replicas.budget);
    client->stats.hops += 1;
    return true;
}

static lpl_reason read_section(lpl_client* client, const lpl_section* section, uint64_t sequence) {
    if (section->type == LPL_SECTION_CLOSE) {
        uint16_t reason = 0;
        return lpl_close_read(section, &reason) ? (lpl_reason)reason : LPL_REASON_PROTOCOL_ERROR;
    }
    if (section->type == LPL_SECTION_SNAPSHOT) {
        client->connection.ack_due = true;
        return lpl_snapshot_apply(&client->replicas, section, client->connection.earlier_packets + sequence,
                                  &client->stats);
    }
    if (section->type == LPL_SECTION_NEIGHBOURS) {
        return lpl_neighbours_receive(client, section, client->connection.earlier_packets + sequence)
                   ? LPL_REASON_NONE
                   : LPL_REASON_PROTOCOL_ERROR;
    }
    if (section->type == LPL_SECTION_VALUE || section->type == LPL_SECTION_TABLE ||
        section->type == LPL_SECTION_PART) {
        client->connection.ack_due = true;
        return client->replicas.headers_only ? LPL_REASON_NONE
                                             : lpl_data_receive(&client->data, &client->replicas, section,
                                                                client->connection.earlier_packets, sequence);
    }
    if (section->type == LPL_SECTION_LEVEL || section->type == LPL_SECTION_REGION ||
        section->type == LPL_SECTION_PIECE) {
        client->connection.ack_due = client->connection.ack_due || section->type != LPL_SECTION_LEVEL;
        return lpl_downloads_receive(&client->downloads, &client->tiles, section,
                                     client->connection.earlier_packets + sequence);
    }
    if (!lpl_channel_accepts(section) ||
        !read_control(client, section, sequence == client->connection.received.newest)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    lpl_channel_receive(&client->channel, section);
    return section->type == LPL_SECTION_FRAGMENT ? read_welcome(client) : LPL_REASON_NONE;
}

lpl_reason lpl_traffic_receive(lpl_client* client, const lpl_payload* payload) {
    lpl_connection* link = &client->connection;
    link->last_received_ns = client->now_ns;
    if (payload->sequence == link->received.newest) {
        link->newest_received_ns = client->now_ns;
    }
    lpl_loss_update(&link->received_loss, &link->received);
    for (size_t offset = 0; offset < payload->byte_count;) {
        lpl_section section;
        if (!lpl_section_next(payload, &offset, &section)) {
            return LPL_REASON_PROTOCOL_ERROR;
        }
        /* Sections after a redirect are not read, since they would belong to the old connection. */
        if (section.type == LPL_SECTION_REDIRECT) {
            return follow_redirect(client, &section) ? LPL_REASON_NONE : LPL_REASON_PROTOCOL_ERROR;
        }
        const lpl_reason reason = read_section(client, &section, payload->sequence);
        if (reason != LPL_REASON_NONE) {
            return reason;
        }
    }
    /* One update can read more packets than an ack can cover. */
    if (link->received.newest - link->acknowledged_sequence >= LPL_WINDOW_PACKETS / 2) {
        (void)send_packet(client, true);
    }
    return LPL_REASON_NONE;
}

void lpl_traffic_measure(lpl_client* client, uint64_t elapsed_ns) {
    lpl_connection* link = &client->connection;
    lpl_stats* stats = &client->stats;
    if (link->heard && (elapsed_ns < STALL_MS * LPL_NS_PER_MS || !client->clock.lateness.started)) {
        lpl_clock_hear(&client->clock, link->server_tick, link->meter.round_trip_us * UINT64_C(1000));
    }
    link->heard = false;

    const double rate = client->def.message_bytes_per_second;
    link->message_credit_bytes =
        fmin(link->message_credit_bytes + rate * (double)elapsed_ns * 1e-9, rate * message_burst_seconds);

    stats->view_tick = lpl_clock_view_tick(&client->clock);
    stats->input_tick = lpl_clock_input_tick(&client->clock);
    stats->round_trip_ms = (float)link->meter.round_trip_us / 1000;
    stats->received_loss = (float)link->received_loss.recent / 65536;
    stats->sent_loss = (float)link->meter.loss.recent / 65536;
    if (lpl_has_passed(client, link->measured_ns, 1000)) {
        const double seconds = (double)(client->now_ns - link->measured_ns) * 1e-9;
        stats->received_bytes_per_second =
            (float)((double)(stats->received_bytes - link->measured_received_bytes) / seconds);
        stats->sent_bytes_per_second =
            (float)((double)(stats->sent_bytes - link->measured_sent_bytes) / seconds);
        link->measured_ns = client->now_ns;
        link->measured_received_bytes = stats->received_bytes;
        link->measured_sent_bytes = stats->sent_bytes;
    }
}
