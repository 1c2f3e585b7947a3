#include "codec/entropy.h"

/* The FSE table description, RFC 8878 section 4.1.1. */
enum {
    LEAST_ACCURACY_LOG = 5, /* This is subtracted from the log before it is stored. */
    ACCURACY_LOG_BITS = 4,  /* The log is stored in this many bits. */
    /* A share of zero is followed by the number of further ones. The largest means "and more". */
    REPEAT_BITS = 2,
    LARGEST_REPEAT = 3
};

/* The Huffman tree header, section 4.2.1.1. Its first byte is the size of FSE-compressed weights,
 * or DIRECT_BASE plus the number of weights that follow as they are. */
enum {
    DIRECT_BASE = 127,
    MOST_DIRECT_WEIGHTS = 128,
    WEIGHT_BITS = 4,
    WEIGHTS_ACCURACY_LOG = 6 /* The largest that section 4.2.1.2 allows. */
};

/* Divides `size` among the symbols in proportion to their counts. At least two symbols get a share,
 * as the format demands. */
static void apportion(const uint32_t *counts, uint32_t size, uint32_t *shares) {
    uint64_t total = 1;
    for (unsigned s = 0; s < EVF_FSE_SYMBOLS; s++)
        total += counts[s];
    uint32_t sum = 0;
    unsigned present = 0;
    for (unsigned s = 0; s < EVF_FSE_SYMBOLS; s++) {
        const uint32_t share = (uint32_t)(((uint64_t)counts[s] * size + total / 2) / total);
        shares[s] = counts[s] ? EVF_MAX(share, 1) : 0;
        sum += shares[s];
        present += counts[s] > 0;
    }
    for (unsigned s = 0; present < 2; s++)
        if (shares[s] == 0)
            shares[s] = 1, sum++, present++;
    while (sum != size) {
        unsigned largest = 0;
        for (unsigned s = 1; s < EVF_FSE_SYMBOLS; s++)
            largest = shares[s] > shares[largest] ? s : largest;
        const uint32_t share = sum < size ? shares[largest] + size - sum : shares[largest] - 1;
        sum += share - shares[largest];
        shares[largest] = share;
    }
}

static void describe_shares(evf_fse_table *table, const uint32_t *shares) {
    evf_bit_writer writer = {table->description, 0, 0};
    evf_put_bits(&writer, table->log - LEAST_ACCURACY_LOG, ACCURACY_LOG_BITS);
    uint32_t remaining = (1U << table->log) + 1;
    for (unsigned s = 0; remaining > 1;) {
        const unsigned bits = evf_floor_log2(remaining);
        const uint32_t short_values = (2U << bits) - 1 - remaining;
        const uint32_t value = shares[s] + 1;
        evf_put_bits(&writer, value >> bits ? value + short_values : value,
                     bits + (value >= short_values));
        remaining -= shares[s];
        if (shares[s++] == 0) {
            unsigned zeros = 0;
            for (; shares[s] == 0; s++)
                zeros++;
            for (; zeros >= LARGEST_REPEAT; zeros -= LARGEST_REPEAT)
                evf_put_bits(&writer, LARGEST_REPEAT, REPEAT_BITS);
            evf_put_bits(&writer, zeros, REPEAT_BITS);
        }
        evf_flush_bits(&writer);
    }
    table->description_size = (size_t)(writer.at - table->description) + (writer.count > 0);
}

void evf_fse_build(evf_fse_table *table, const uint32_t *counts, unsigned log) {
    const uint32_t size = 1U << log;
    uint32_t shares[EVF_FSE_SYMBOLS];
    apportion(counts, size, shares);
    table->log = log;
    describe_shares(table, shares);

    uint8_t spread[1 << EVF_FSE_MAX_LOG] = {0};
    uint16_t *next[EVF_FSE_SYMBOLS], *unused = table->states + (1 << EVF_FSE_MAX_LOG);
    const uint32_t step = size / 2 + size / 8 + 3; /* Section 4.1.1 prescribes this step. */
    memset(table->bits_bias, 0, sizeof table->bits_bias);
    for (uint32_t s = 0, place = 0; s < EVF_FSE_SYMBOLS; s++) {
        if (shares[s] == 0)
            continue;
        for (uint32_t i = 0; i < shares[s]; i++, place = (place + step) % size)
            spread[place] = (uint8_t)s;
        const uint32_t most_bits = shares[s] > 1 ? log - evf_floor_log2(shares[s] - 1) : log;
        table->bits_bias[s] =
            (uint16_t)((most_bits << EVF_FSE_BIAS_SHIFT) - (shares[s] << most_bits));
        table->least_bits[s] = (uint8_t)(most_bits - 1);
        const uint32_t entries = size >> table->least_bits[s];
        table->next[s] = next[s] = unused - entries;
        unused += entries;
    }
    /* A symbol's states are numbered from its share up. One that is reached by writing the extra
     * bit has two entries, which differ in that bit. */
    for (uint32_t place = 0; place < size; place++) {
        const uint32_t s = spread[place], number = shares[s]++;
        const uint32_t extra = number << table->least_bits[s] < size;
        next[s][number << extra] = next[s][(number << extra) + extra] = (uint16_t)(size + place);
    }
}

/* Lists the symbols that occur, with the rarest first, and returns their number. It is a radix
 * sort, because a window of floats needs a hundred tables of all 256 symbols. */
static unsigned sort_symbols(const uint32_t *counts, uint8_t *sorted) {
    enum {
        DIGIT_BITS = 6,
        DIGITS = 1 << DIGIT_BITS
    };
    unsigned count = 0;
    uint64_t all_bits = 0;
    for (unsigned s = 0; s < EVF_HUFFMAN_SYMBOLS; s++) {
        sorted[count] = (uint8_t)s;
        count += counts[s] > 0;
        all_bits |= counts[s];
    }
    for (unsigned shift = 0; all_bits >> shift; shift += DIGIT_BITS) {
        uint8_t before[EVF_HUFFMAN_SYMBOLS];
        unsigned starts[DIGITS + 1] = {0};
        memcpy(before, sorted, count);
        for (unsigned i = 0; i < count; i++)
            starts[(counts[before[i]] >> shift) % DIGITS + 1]++;
        for (unsigned digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (unsigned i = 0; i < count; i++)
            sorted[starts[(counts[before[i]] >> shift) % DIGITS]++] = before[i];
    }
    return count;
}

/* Huffman's construction, on counts that are shifted right by `flatten`. Nodes [0, count) are the
 * leaves, and the joined nodes follow. Both runs ascend, so the lightest node is the first unused
 * one of either. Returns the longest length. */
static unsigned find_lengths(const uint32_t *counts, const uint8_t *sorted, unsigned count,
                             unsigned flatten, uint8_t *lengths) {
    uint64_t weights[2 * EVF_HUFFMAN_SYMBOLS];
    uint16_t parents[2 * EVF_HUFFMAN_SYMBOLS];
    uint8_t depths[2 * EVF_HUFFMAN_SYMBOLS] = {0};
    for (unsigned i = 0; i < count; i++)
        weights[i] = (counts[sorted[i]] >> flatten) + 1;
    unsigned nodes = count;
    for (unsigned leaf = 0, joined = count; nodes + 1 < 2 * count; nodes++) {
        uint64_t sum = 0;
        for (unsigned child = 0; child < 2; child++) {
            const bool is_leaf =
                leaf < count && (joined == nodes || weights[leaf] <= weights[joined]);
            const unsigned lightest = is_leaf ? leaf++ : joined++;
            sum += weights[lightest];
            parents[lightest] = (uint16_t)nodes;
        }
        weights[nodes] = sum;
    }
    for (unsigned i = nodes; i-- > 1;)
        depths[i - 1] = (uint8_t)(depths[parents[i - 1]] + 1);
    for (unsigned i = 0; i < count; i++)
        lengths[sorted[i]] = depths[i];
    return depths[0];
}

/* The last symbol's weight is implied, so `count` is both that symbol and the number of weights to
 * write. */
static size_t describe_weights(const uint8_t *weights, unsigned count, uint8_t *out) {
    if (count <= MOST_DIRECT_WEIGHTS) {
        out[0] = (uint8_t)(DIRECT_BASE + count);
        for (unsigned i = 0; i < count; i += 2)
            out[1 + i / 2] =
                (uint8_t)(weights[i] << WEIGHT_BITS | (i + 1 < count ? weights[i + 1] : 0));
        return 1 + (count + 1) / 2;
    }
    uint32_t counts[EVF_FSE_SYMBOLS] = {0};
    for (unsigned i = 0; i < count; i++)
        counts[weights[i]]++;
    evf_fse_table table;
    evf_fse_build(&table, counts, WEIGHTS_ACCURACY_LOG);
    memcpy(out + 1, table.description, table.description_size);
    evf_bit_writer writer = {out + 1 + table.description_size, 0, 0};
    uint32_t states[2] = {0}; /* Section 4.2.1.2: even and odd weights have a state each. */
    for (unsigned i = count; i-- > 0;) {
        states[i % 2] = i + 2 >= count ? evf_fse_start(&table, weights[i])
                                       : evf_fse_put(&writer, &table, states[i % 2], weights[i]);
        evf_flush_bits(&writer);
    }
    evf_put_low_bits(&writer, states[1], table.log);
    evf_put_low_bits(&writer, states[0], table.log);
    const size_t size = (size_t)(evf_close_bits(&writer) - out);
    out[0] = (uint8_t)(size - 1);
    return size - 1 <= DIRECT_BASE ? size : 0;
}

void evf_huffman_build(evf_huffman_table *table, const uint32_t *counts) {
    uint8_t sorted[EVF_HUFFMAN_SYMBOLS];
    const unsigned count = sort_symbols(counts, sorted);
    memset(table->lengths, 0, sizeof table->lengths);
    unsigned longest = 0;
    for (unsigned flatten = 0; flatten == 0 || longest > EVF_HUFFMAN_MAX_BITS; flatten += 2)
        longest = find_lengths(counts, sorted, count, flatten, table->lengths);

    /* Section 4.2.1.3: codes ascend with the weight, and then with the symbol. A code of weight w
     * covers 2^(w - 1) positions. */
    uint8_t weights[EVF_HUFFMAN_SYMBOLS] = {0};
    uint32_t positions[EVF_HUFFMAN_MAX_BITS + 2] = {0};
    unsigned last = 0;
    for (unsigned i = 0; i < count; i++) {
        const unsigned weight = longest + 1 - table->lengths[sorted[i]];
        weights[sorted[i]] = (uint8_t)weight;
        positions[weight + 1] += 1U << (weight - 1);
        last = EVF_MAX(last, (unsigned)sorted[i]);
    }
    for (unsigned weight = 1; weight <= longest; weight++)
        positions[weight] += positions[weight - 1];
    for (unsigned s = 0; s <= last; s++)
        if (weights[s]) {
            table->codes[s] = (uint16_t)(positions[weights[s]] >> (weights[s] - 1));
            positions[weights[s]] += 1U << (weights[s] - 1);
        }
    table->description_size = describe_weights(weights, last, table->description);
}
