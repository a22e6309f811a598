{% for line in provenance %}
// {{ line }}
{% endfor %}
//
// Runs stored events through the core, first back to back and then with gaps. It checks out_valid
// and y on every clock, and ends with an error if any bit is wrong or late.
//   iverilog -o test_bench {{ name }}.v {{ name }}_tb.v && vvp test_bench

module {{ name }}_tb;
    localparam EVENTS = {{ vectors | length }};
    localparam LATENCY = {{ latency }};
    localparam LAST = EVENTS + 20;

    reg [{{ x_bits - 1 }}:0] inputs [0:EVENTS-1];
    reg [{{ y_bits - 1 }}:0] expected [0:EVENTS-1];

    reg clk = 1'b0;
    reg in_valid = 1'b0;
    reg [{{ x_bits - 1 }}:0] x = 0;
    wire out_valid;
    wire [{{ y_bits - 1 }}:0] y;
    {{ name }} core (.clk(clk), .in_valid(in_valid), .x(x), .out_valid(out_valid), .y(y));

    // Whether an event enters on a clock: on each of the first EVENTS, then on every other one
    // up to LAST.
    function enters(input integer clock);
        enters = clock >= 0 && (clock < EVENTS || (clock < LAST && clock % 2 == 1));
    endfunction

    integer now, sent = 0, received = 0, mismatches = 0;
    initial begin
{% for inputs, outputs in vectors %}
        inputs[{{ loop.index0 }}] = {{ x_bits }}'b{{ inputs }}; expected[{{ loop.index0 }}] = {{ y_bits }}'b{{ outputs }};
{% endfor %}

        for (now = 0; now < LAST + LATENCY; now = now + 1) begin
            in_valid = enters(now);
            if (in_valid) begin
                x = inputs[sent % EVENTS];
                sent = sent + 1;
            end
            #1;
            if (out_valid !== enters(now - LATENCY)) begin
                $display("clock %0d: out_valid is %b", now, out_valid);
                mismatches = mismatches + 1;
            end else if (out_valid) begin
                if (y !== expected[received % EVENTS]) begin
                    $display("stored event %0d: y is %b, not %b", received % EVENTS, y, expected[received % EVENTS]);
                    mismatches = mismatches + 1;
                end
                received = received + 1;
            end
            clk = 1'b1;
            #1 clk = 1'b0;
        end
        if (mismatches != 0) $fatal(1, "FAIL: %0d mismatches", mismatches);
        $display("PASS: %0d events, 0 mismatches", received);
        $finish;
    end
endmodule
