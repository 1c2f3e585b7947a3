/* The encoder's plain loops. They are built for AVX2 too, whose shifts and bit masks take fewer
 * instructions. Each level's file defines TWIN to give their names, and includes this. */
#include "codec/code_runs.inc"

void TWIN(evf_tokenize)(evf_tokens *tokens, const uint32_t *indices, const uint8_t *values,
                        size_t count) {
    evf_tokens own = *tokens;
    for (size_t i = 0; i < count; i++) {
        const uint32_t zeros = indices[i] - own.position;
        const uint8_t value = values[i];
        /* All ones for a run: a branch here would be mispredicted for one cell in three. */
        const uint32_t is_run = -(uint32_t)(zeros >= EVF_SHORTEST_RUN);
        own.position += zeros + 1;
        own.literal_count += zeros - ((zeros - 1) & is_run);
        own.run_places[own.run_count] = own.literal_count;
        own.run_matches[own.run_count] = zeros - 1 - EVF_SHORTEST_MATCH;
        own.run_count -= is_run;
        own.literals[own.literal_count++] = value;
        own.value_counts[value]++;
    }
    *tokens = own;
}

uint8_t *TWIN(evf_write_literals)(const evf_huffman_table *table, const uint8_t *literals,
                                  size_t count, uint8_t *out) {
    evf_bit_writer writer = {out, 0, 0};
    evf_put_literals(&writer, table, literals, count);
    return evf_close_bits(&writer);
}

uint8_t *TWIN(evf_write_sequences)(const evf_fse_table *literal_lengths,
                                   const evf_fse_table *match_lengths,
                                   const evf_zstd_sequence *sequences, size_t count, uint8_t *out) {
    evf_sequence_writer writer =
        evf_open_sequences(literal_lengths, match_lengths, sequences[--count], out);
    while (count > 0)
        evf_put_sequence(&writer, sequences[--count]);
    return evf_close_sequences(&writer);
}
