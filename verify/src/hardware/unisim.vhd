-- The pins of the AMD cells that a mapped design uses. Their behaviour is not given here.
library ieee;
use ieee.std_logic_1164.all;

package vcomponents is
    component LUT1
        generic (INIT : bit_vector(1 downto 0));
        port (O : out std_ulogic; I0 : in std_ulogic);
    end component;
    component LUT2
        generic (INIT : bit_vector(3 downto 0));
        port (O : out std_ulogic; I0, I1 : in std_ulogic);
    end component;
    component LUT3
        generic (INIT : bit_vector(7 downto 0));
        port (O : out std_ulogic; I0, I1, I2 : in std_ulogic);
    end component;
    component LUT4
        generic (INIT : bit_vector(15 downto 0));
        port (O : out std_ulogic; I0, I1, I2, I3 : in std_ulogic);
    end component;
    component LUT5
        generic (INIT : bit_vector(31 downto 0));
        port (O : out std_ulogic; I0, I1, I2, I3, I4 : in std_ulogic);
    end component;
    component LUT6
        generic (INIT : bit_vector(63 downto 0));
        port (O : out std_ulogic; I0, I1, I2, I3, I4, I5 : in std_ulogic);
    end component;
    component LUT6_2
        generic (INIT : bit_vector(63 downto 0));
        port (O5, O6 : out std_ulogic; I0, I1, I2, I3, I4, I5 : in std_ulogic);
    end component;
    component CARRY4
        port (CO, O : out std_logic_vector(3 downto 0); CI, CYINIT : in std_ulogic;
              DI, S : in std_logic_vector(3 downto 0));
    end component;
end package;
